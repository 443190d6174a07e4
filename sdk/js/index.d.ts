/** A file's text, or its bytes in UTF-8 or UTF-16. */
export type Contents = string | Uint8Array | ArrayBuffer;

/** An option that is given as `undefined` or `null` is an error, and does not turn its check off. */
export interface Expectations {
  /** The attestor's public key: `ed25519:…`, or the contents of a `.pub` or PEM file. */
  key: Contents;
  /** The contents of the policy's file, with the same comments. */
  policy?: Contents;
  /** What `zkmbc inspect` shows for a bundle. It fixes the circuits. */
  policyDigest?: string;
  /** Likewise. It fixes the text, and so the sets that are written out in it. */
  textDigest?: string;
  listVersion?: bigint | number;
  /** The server that must have answered. */
  host?: string;
  nonce?: string;
  recipient?: string;
  /** The greatest age, in whole seconds. */
  maxAge?: number;
  /** The time from which the age is counted. By default, this machine's. */
  now?: Date;
}

/** An attestation shows something only under a known policy, so one of the two is needed. */
export type Options = Expectations & ({ policy: Contents } | Required<Pick<Expectations, "policyDigest" | "textDigest" | "listVersion">>);

/** What the attestor signed, under the names that `zkmbc verify --json` gives it. */
export interface Facts {
  policy: string;
  policy_digest: string;
  text_digest: string;
  list_version: bigint;
  /** By the attestor's clock, in RFC 3339. */
  time: string;
  /** The address that the attestor connected to. */
  server: string;
  request: {
    method: string;
    host: string;
    /** The path, and in version 1 also the query. */
    target: string;
    has_query?: boolean;
    body_length?: number;
  };
  /** Every value is text, so a number keeps each of its digits. */
  revealed: { name: string; value: string }[];
  /** SHA-256 of the server's certificate, and of each between it and the root. */
  certificates?: string[];
  nonce?: string;
  recipient?: string;
}

export type Reason =
  | "unreadable"
  | "version"
  | "changed"
  | "signer"
  | "policy"
  | "host"
  | "nonce"
  | "recipient"
  | "too_old"
  | "future";

/** The attestation shows nothing. */
export class AttestationError extends Error {
  constructor(reason: Reason, message: string);
  readonly reason: Reason;
}

/**
 * Gives the facts if the attestor signed them under the policy, and they are as expected.
 *
 * Rejects with an {@link AttestationError} if not, and with a `TypeError` if the options are wrong.
 */
export function verify(attestation: Contents, options: Options): Promise<Facts>;

/** @import { Reason } from "../index.js" */

export class AttestationError extends Error {
  /**
   * @param {Reason} reason
   * @param {string} message
   */
  constructor(reason, message) {
    super(message);
    this.name = "AttestationError";
    this.reason = reason;
  }
}

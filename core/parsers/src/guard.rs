//! The reasons for a denial. A native parser returns them, and a circuit names its guards after them.

use crate::Malformed;

pub const TRUNCATED: Malformed = Malformed("the record is longer than max_record");

pub const LENGTH_PREFIX: Malformed =
    Malformed("the length prefix does not cover the record exactly");
pub const NOT_A_QUERY: Malformed = Malformed("the DNS message is not a standard query");
pub const QUESTION_COUNT: Malformed =
    Malformed("the DNS message does not have exactly one question");
pub const EXTRA_SECTIONS: Malformed = Malformed("the DNS message has records other than one OPT");
pub const LABEL_LENGTH: Malformed = Malformed("a label is compressed or longer than 63 bytes");
pub const LABEL_BYTE: Malformed = Malformed("a label holds a dot, a space or an unprintable byte");
pub const LABEL_CONTROL: Malformed = Malformed("a label holds a control character or the byte 255");
pub const LABEL_DOT: Malformed =
    Malformed("a label holds a dot, and does not name an instance of a service");
pub const NAME_END: Malformed = Malformed("the name does not end within the message and 255 bytes");
pub const MESSAGE_END: Malformed = Malformed("the DNS message does not end with its last section");

pub const METHOD: Malformed = Malformed("the record does not start with an HTTP method");
pub const CONNECT: Malformed = Malformed("the method is CONNECT");
pub const TARGET: Malformed = Malformed("the request target is not one path starting with /");
pub const VERSION: Malformed = Malformed("the request line does not end with HTTP/1.0 or HTTP/1.1");
pub const LINE_BYTE: Malformed = Malformed("a line is not printable ASCII ended by CRLF");
pub const UNFINISHED: Malformed = Malformed("the request line or the header block does not end");
pub const HEADER_NAME: Malformed = Malformed("a header does not start with a name and a colon");
pub const REPEATED_HEADER: Malformed = Malformed("a header that is read appears twice");
pub const HEADER_SPACE: Malformed = Malformed("a header that is read has extra spaces");
pub const FRAMING_HEADER: Malformed =
    Malformed("the request has Transfer-Encoding, Upgrade or Expect");
pub const CONTENT_LENGTH: Malformed =
    Malformed("Content-Length is not the length of the rest of the record");
pub const BODY: Malformed = Malformed("a method other than POST, PUT or PATCH has a body");
pub const CONTENT_TYPE: Malformed =
    Malformed("Content-Type is missing or is not that of the protocol");
pub const PATH_BYTE: Malformed = Malformed("the path holds an escape or a reserved character");
pub const PATH_SEGMENT: Malformed = Malformed("the path has a dot segment or a doubled slash");
pub const PATH_ESCAPE: Malformed =
    Malformed("the path has an escape other than that of a space or of a byte over 127");
pub const QUERY_BYTE: Malformed =
    Malformed("a query that is compared holds an escape or a reserved character");
pub const AUTHORITY: Malformed = Malformed("Host is empty, or holds more than a host and a port");
pub const NOT_GET: Malformed = Malformed("an attested request is not a GET");
pub const HOST_BYTE: Malformed =
    Malformed("the host holds a character that host names do not have");
pub const HOST_LABEL: Malformed = Malformed("the host is missing or has an empty label");
pub const HOST_LENGTH: Malformed = Malformed("the host or one of its labels is too long");
pub const PORT: Malformed = Malformed("the port in Host is not a number");

pub const ALIKE_HEADER: Malformed = Malformed("a header's name resembles that of one that is read");
pub const READ_VALUE: Malformed = Malformed("a header that is read holds a tab or a byte over 127");
pub const QUERY_DOUBT: Malformed =
    Malformed("servers differ on a parameter of the query that is read");
pub const QUERY_ESCAPE: Malformed = Malformed("a parameter that is read holds an escape or a plus");

pub const HEADER_VALUE: Malformed =
    Malformed("a header's value holds a control character, or space at its ends");
pub const OWN_HEADER: Malformed =
    Malformed("the head has a second Host, or a header that changes its framing");
pub const NEEDLESS_BODY: Malformed = Malformed("a GET, HEAD, OPTIONS or TRACE has a body");
pub const OLD_VERSION: Malformed = Malformed("a request of HTTP/1.0 has chunks or an upgrade");
pub const BODY_FRAMING: Malformed = Malformed("the body has neither one length nor plain chunks");
pub const CHUNK: Malformed =
    Malformed("a chunk does not start with its size, or does not end with CRLF");
pub const OTHER_UPGRADE: Malformed =
    Malformed("the request asks for an upgrade other than to WebSocket");

pub const DOH_METHOD: Malformed = Malformed("the DoH method is neither GET nor POST");
pub const DOH_TARGET: Malformed =
    Malformed("the DoH target holds an escape, a reserved character or a second parameter");
pub const DOH_PARAMETERS: Malformed =
    Malformed("the parameters are not one dns for GET or none for POST");
pub const BASE64: Malformed = Malformed("the dns parameter is not canonical base64url");
pub const CONTENT_ENCODING: Malformed = Malformed("the request has Content-Encoding");

pub const ODOH_METHOD: Malformed = Malformed("the ODoH method is not POST");
pub const ODOH_SEPARATOR: Malformed = Malformed("the ODoH request target holds ; or #");
pub const ODOH_PARAMETERS: Malformed =
    Malformed("the parameters are not one targethost and one targetpath");
pub const ODOH_PATH: Malformed = Malformed("targetpath does not start with a slash");

pub const H2_GREETING: Malformed =
    Malformed("the first HTTP/2 record does not start with the preface and the fixed SETTINGS");
pub const H2_HEADERS: Malformed = Malformed(
    "the HTTP/2 request does not start with one whole HEADERS frame on a client's stream",
);
pub const H2_FIELDS: Malformed = Malformed(
    "the HTTP/2 header block is not that of a plain POST, without table entries or Huffman codes",
);
pub const H2_LENGTH: Malformed =
    Malformed("the HTTP/2 content-length is not the length of the DATA frame");
pub const H2_PATH: Malformed =
    Malformed("the HTTP/2 path does not start with a slash, or holds a reserved character");
pub const H2_AUTHORITY: Malformed =
    Malformed("the HTTP/2 authority holds a character that hosts do not have");
pub const H2_DATA: Malformed =
    Malformed("the HTTP/2 record does not end with one DATA frame that ends the same stream");
pub const H2_OLD_REQUEST: Malformed =
    Malformed("the HTTP/2 record holds the start of an HTTP/1.1 request");

pub const STATUS_LINE: Malformed =
    Malformed("the response does not start with an HTTP/1 status line");
pub const INTERIM_STATUS: Malformed = Malformed("the response is an interim one");
pub const RESPONSE_CODING: Malformed = Malformed("the response is compressed, chunked or partial");
pub const JSON_SHAPE: Malformed =
    Malformed("the response's body is not JSON: one whole object or array");
pub const JSON_PATH: Malformed = Malformed("the JSON path does not lead to exactly one value");
pub const JSON_KEY: Malformed =
    Malformed("a JSON key has an escape that could spell a key of the path");
pub const JSON_SCALAR: Malformed =
    Malformed("the JSON value is an object, an array, or a string with an escape");
pub const JSON_NUMBER: Malformed = Malformed(
    "the JSON value is not an unsigned number of up to 14 characters, with no more decimals than are read",
);
pub const NEEDS_NO_CHANNEL: Malformed = Malformed("only a policy with no channel reads this field");
pub const ATTESTED_VERSION: Malformed = Malformed("an attested request is not of HTTP/1.1");
pub const REVEALED_DOUBT: Malformed =
    Malformed("servers differ on a header or a parameter that is revealed");
pub const SWITCHED: Malformed = Malformed("the status is 101, so what follows is not HTTP");
pub const PARTIAL: Malformed = Malformed("the status is 206, so the body is only a part of one");
pub const EXTENSION: Malformed = Malformed("a line ends within a chunk's extension");
pub const NOT_UTF8: Malformed = Malformed("a revealed value is not UTF-8");
pub const UNKNOWN_FIELD: Malformed =
    Malformed("the bundle names a field that this release does not know");

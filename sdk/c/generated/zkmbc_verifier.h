/* The zkmbc verifier. docs/c.md explains it.
 *
 * Generated from sdk/c/src/ffi.rs by `ZKMBC_GENERATE=1 cargo test --test header`.
 */

#ifndef ZKMBC_VERIFIER_H
#define ZKMBC_VERIFIER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The size of a `ZkmbcMessage`.
#define ZKMBC_MESSAGE_SIZE 1024

// What to do next.
typedef enum ZkmbcActionKind {
  // Close both sockets. The bytes say why, in printable ASCII, as `class: detail`. There are
  // none if the server has ended the connection. Every later action is the same.
  ZKMBC_CLOSE = 0,
  // Read from either socket, for at most `timeout_ms`. Then ask again, even if nothing came.
  ZKMBC_WAIT = 1,
  // Write all the bytes to the server. Nothing else may ever be written to it.
  ZKMBC_TO_SERVER = 2,
  // Write all the bytes to the client.
  ZKMBC_TO_CLIENT = 3,
  // The client has finished: shut the server's socket down for writing.
  ZKMBC_END_SERVER = 4,
  // The bytes are a line of JSON for the log: a trial's verdict, or revealed fields.
  ZKMBC_FINDING = 5,
} ZkmbcActionKind;

// One TCP connection. Only one thread at a time may use it.
typedef struct ZkmbcConnection ZkmbcConnection;

// The policies in force. Any number of threads may use them at once.
typedef struct ZkmbcRules ZkmbcRules;

// Why a call failed, or else its warnings, which are mostly none.
typedef struct ZkmbcMessage {
  // UTF-8 that always ends in a NUL. A longer text is cut short.
  char text[ZKMBC_MESSAGE_SIZE];
} ZkmbcMessage;

// One step of a connection.
typedef struct ZkmbcAction {
  enum ZkmbcActionKind kind;
  // Never NULL, and not ended by a NUL. Valid until the connection's next action, or its end.
  const uint8_t *bytes;
  size_t length;
  // For `ZKMBC_WAIT`, and never negative.
  int timeout_ms;
} ZkmbcAction;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Loads the verifier bundles at `count` paths in UTF-8. Gives NULL if one cannot be enforced.
//
// A connection that no bundle's scope covers is refused. Here and below, `message` may be NULL.
struct ZkmbcRules *zkmbc_rules_load(const char *const *paths,
                                    size_t count,
                                    struct ZkmbcMessage *message);

// Replaces all the bundles, also under open connections. If it gives false, nothing has changed.
//
// The lists and policies that it replaces are accepted for ten more minutes.
bool zkmbc_rules_reload(const struct ZkmbcRules *rules,
                        const char *const *paths,
                        size_t count,
                        struct ZkmbcMessage *message);

// Connections that were made from the rules stay usable. NULL is ignored.
void zkmbc_rules_free(struct ZkmbcRules *rules);

// Starts on a connection. Gives NULL if no policy could allow it.
//
// `client_ip` is the peer's address, such as "192.0.2.7". `server_address` is the one that you
// really connect to, such as "198.51.100.1:853" or "[2001:db8::1]:853". `server_name` is the name
// that you yourself resolved to get it, or NULL. Never take it from the client's bytes: a policy
// that checks `http.host` refuses a connection whose ClientHello has any other name.
struct ZkmbcConnection *zkmbc_connection_new(const struct ZkmbcRules *rules,
                                             const char *client_ip,
                                             const char *server_address,
                                             const char *server_name,
                                             struct ZkmbcMessage *message);

// Takes a copy of what one read from the client gave. A `length` of 0 is the end of its stream.
void zkmbc_connection_from_client(struct ZkmbcConnection *connection,
                                  const uint8_t *bytes,
                                  size_t length);

// Takes a copy of what one read from the server gave. A `length` of 0 is the end of its stream.
void zkmbc_connection_from_server(struct ZkmbcConnection *connection,
                                  const uint8_t *bytes,
                                  size_t length);

// The next action. Do each before you ask for another, and read again only after `ZKMBC_WAIT`.
//
// It verifies the proofs that have come, so it can keep the thread busy, for seconds on Spartan.
// For NULL, and ever after a failure inside the library, it gives `ZKMBC_CLOSE`.
struct ZkmbcAction zkmbc_connection_next(struct ZkmbcConnection *connection);

// Ends a connection at any point. NULL is ignored.
void zkmbc_connection_free(struct ZkmbcConnection *connection);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ZKMBC_VERIFIER_H */

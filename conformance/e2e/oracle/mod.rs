//! Real servers as the oracle: a verdict is right when what the server does obeys the policy.
//!
//! Each test mutates requests, sends those that the constraints allow straight to the servers, and
//! reads from their logs what they acted on. `ZKMBC_ORACLE=SEED:ROUNDS` runs another or a longer
//! campaign; `--nocapture` shows its figures.

mod campaign;
mod dns;
mod edit;
mod http;
mod rule;
mod server;

//! The middlebox's side of the protocol, without I/O or a clock.
//!
//! Make [`Rules`] once from verifier bundles, and a [`Tracker`] for each connection. Feed the
//! tracker what each side sends, and do the [`Action`]s that it gives.
//!
//! ```
//! use std::time::Instant;
//! use zkmbc_sdk::verify::{Action, Chunk, Rules, Settings, Tracker, VerifierBundle};
//!
//! # std::env::set_current_dir("../conformance/compatibility/813ad31").unwrap();
//! let bundle = VerifierBundle::open("dot_blocklist.verifier")?;
//! let rules = Rules::new([bundle], Settings::default())?;
//! let mut tracker = Tracker::new(&rules, ([192, 0, 2, 53], 853).into())?;
//!
//! tracker.client_bytes(b"this is not TLS", Instant::now());
//! let (mut to_server, mut to_client, mut refusal) = (Vec::new(), Vec::new(), None);
//! while let Some(action) = tracker.next_action() {
//!     match action {
//!         Action::ToServer(bytes) => to_server.extend(bytes),
//!         Action::ToClient(bytes) => to_client.extend(bytes),
//!         Action::Verify(job) => tracker.resume(job.run(), Instant::now()),
//!         Action::Serve(_) => tracker.serve(Chunk::missing(), Instant::now()),
//!         Action::CloseServer => {}
//!         Action::Close(reason) => refusal = Some(reason),
//!     }
//! }
//! assert!(to_server.is_empty() && refusal.is_some());
//! # Ok::<(), zkmbc_sdk::Error>(())
//! ```

pub use zkmbc_bundle::VerifierBundle;
pub use zkmbc_wire::{
    Action, Audit, BundleRequest, CallerTask, Chunk, Finding, Frame, Phase, Question, Reason,
    Refusal, Rules, Settings, Tracker, Uncovered, Verdict, Verification, Verified,
};

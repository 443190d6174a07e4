//! The measurements behind `zkmbc bench`.
//!
//! In: policies and backends. Out: what compiling, proving and verifying cost on this machine, as
//! a [`Report`], Markdown tables or a chart.

mod attestations;
mod benchmark;
mod browsing;
pub mod chart;
mod delay;
mod download;
mod job;
mod page;
mod report;
mod requests;
mod sample;
pub mod subject;
pub mod tables;
mod timed_backend;

pub use attestations::Attestations;
pub use benchmark::Benchmark;
pub use browsing::Browsing;
pub use job::perform_job;
pub use page::with_tables;
pub use report::Report;
pub use requests::Requests;

//! Restored backups, full disks, closed logs, and programs that are killed.

mod folders;
mod soak;
mod streams;

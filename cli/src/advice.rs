//! The library's errors, with what to type next.

use miette::{Report, miette};
use zkmbc_sdk::Error;

pub trait WithAdvice<T> {
    fn with_advice(self) -> miette::Result<T>;
}

impl<T> WithAdvice<T> for zkmbc_sdk::Result<T> {
    fn with_advice(self) -> miette::Result<T> {
        self.map_err(report)
    }
}

fn report(error: Error) -> Report {
    let help = match error {
        Error::Policy(mistakes) => return mistakes.into(),
        Error::NoSystemCertificates => return miette!("{error}; give some with --ca FILE"),
        Error::NothingToUpdate(_) => {
            "-o names the directory into which `zkmbc compile` wrote the bundles"
        }
        Error::StaleBundles { .. } => {
            "these bundles are older than what clients may hold: if they come from a backup, add --roll-back, or else run `zkmbc compile`"
        }
        Error::PolicyChanged(_) => {
            "more than the names in the lists has changed: run `zkmbc compile`, which keeps the keys that \
             still fit, and give clients the whole bundle; if it is only the wildcards of a \
             list, `zkmbc update --keep-wildcards` takes the new names without them"
        }
        Error::OtherSigner(_) => {
            "give that key with --key; to change keys, run `zkmbc sign`, and give clients the new public key"
        }
        Error::NeedsTrust(_) => {
            "run `zkmbc compile` with --key, and have each client trust that key and accept the new policy"
        }
        Error::OutOfReach(obstacle) => return Report::new(*obstacle),
        Error::Unreachable(..) | Error::NoStatus(_) => {
            "give the address that the program printed after `admin on`"
        }
        _ => return Report::from_err(error),
    };
    miette!(help = help, "{error}")
}

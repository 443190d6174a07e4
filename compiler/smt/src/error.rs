use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "cannot run the solver `{}`: {source}. Install Z3 4.8 or later (`apt install z3`, \
         `brew install z3` or `pip install z3-solver`), or set ZKMBC_Z3 to its path",
        program.display()
    )]
    SolverMissing { program: PathBuf, source: io::Error },
    #[error("`{}` is not Z3: it gives its version as {answer:?}", program.display())]
    NotZ3 { program: PathBuf, answer: String },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("the lowering rule `{0}` has no proof obligation, so no circuit may use it")]
    NoObligation(String),
    #[error("the rewrite `{0}` has no proof obligation, so no circuit may use it")]
    UnknownRewrite(String),
    #[error(
        "the guard \"{guard}\" of the stage `{stage}` is in no proof obligation, so no circuit \
         may use it"
    )]
    UncoveredGuard { stage: String, guard: String },
    #[error(
        "the guard \"{guard}\" of the stage `{stage}` is in no proof obligation on bits, so no \
         circuit on bits may use it"
    )]
    UncoveredGuardOnBits { stage: String, guard: String },
}

/// Why the checks could not be carried out. A check that fails is not an error.
#[derive(Debug, thiserror::Error)]
pub enum Error<E> {
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Runner(E),
}

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("could not run git ({0}); check that it is on PATH and that the disk has room")]
    Io(#[from] std::io::Error),
    #[error("git failed ({0}); run `git fsck` in the repository")]
    Failed(String),
    #[error(transparent)]
    Change(#[from] outrider_gates::Error),
}

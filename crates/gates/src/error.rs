/// Why a change could not be read. No variant holds a file's name, which might be a secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not run git ({0}); check that it is installed and on PATH")]
    Spawn(std::io::Error),
    #[error("git could not read the repository ({0}); check its path, then run `git fsck` in it")]
    Git(String),
    #[error("{0:?} names no commit or tree in this repository; check the spelling, or fetch it")]
    UnknownRevision(String),
    #[error("git object {0} is missing; fetch it, or use a clone made without `--filter`")]
    MissingObject(String),
    #[error("git tree {0} is malformed or too large to read; run `git fsck` in the repository")]
    UnreadableTree(String),
}

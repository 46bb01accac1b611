use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}. Run `fumehood doctor` for the cause and the fix")]
    Jail(#[from] fumehood_jail::Error),
    #[error("the template's Python did not start in the sandbox: {0}")]
    ForkServer(String),
    #[error(
        "the data folder {data} lies inside {shared}, which every sandbox can read. Set data_dir to another place"
    )]
    DataVisible { data: PathBuf, shared: PathBuf },
    #[error(
        "could not use the data folder {path}: {source}. Set data_dir to a folder you can write to"
    )]
    DataFolder {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error("the input {0} was deleted, or expired, before the run started")]
    InputGone(String),
    #[error("Fumehood is shutting down")]
    Stopping,
}

/// Runs blocking work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        Err(_) => Err(Error::Stopping),
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    NotFound(String),
    #[error(transparent)]
    Policy(#[from] fumehood_policy::Error),
    #[error(transparent)]
    Engine(#[from] fumehood_engine::Error),
    #[error(transparent)]
    Store(#[from] fumehood_store::Error),
    #[error("could not store a file: {0}")]
    Disk(#[from] std::io::Error),
}

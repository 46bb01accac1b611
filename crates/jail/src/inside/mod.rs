//! The processes that run inside the jail. Each is this binary, entered before `main` does
//! anything else, and none starts a thread.

mod builder;
mod children;
mod init;
mod mounter;
mod privileges;
mod root;
mod runsc;
mod worker;

pub use worker::WorkerMain;

pub(crate) const HELPER_NAME: &str = "fumehood-jail";

/// Call first in `main`. Does not return if this process was started as the jail's helper.
pub fn enter_if_helper(worker: WorkerMain) {
    if std::env::args_os()
        .next()
        .is_some_and(|name| name == HELPER_NAME)
    {
        worker::MAIN.get_or_init(|| worker);
        std::process::exit(i32::from(mounter::run().is_err()));
    }
}

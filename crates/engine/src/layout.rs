//! Where things are in a sandbox.

pub(crate) const WORKSPACE: &str = "/workspace";

/// A place for a read-only folder, outside the workspace.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    Network,
    Packages,
}

impl Slot {
    pub(crate) const ALL: [Self; 2] = [Self::Network, Self::Packages];

    /// Where the code finds it.
    pub fn path(self) -> &'static str {
        match self {
            Self::Network => "/opt/network",
            Self::Packages => "/opt/packages",
        }
    }
}

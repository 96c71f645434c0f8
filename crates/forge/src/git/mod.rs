//! Staging a commit, carrying a patch and pushing it, with the git CLI.
//!
//! The git directory is the host's alone. Work trees are written by untrusted code, so they are read
//! only with plumbing that runs nothing and enters no repository that it finds there.

mod base_branches;
mod checkout;
mod command;
mod credential_files;
mod entries;
mod error;
mod extras;
mod fetch;
mod lfs;
mod lfs_download;
mod local;
mod local_history;
mod merge;
mod own_git;
mod patch;
mod placement;
mod reading;
mod refs;
mod remote;
mod remote_refs;
mod repository;
mod scratch;
mod submodule_url;
mod submodules;
mod suggestions;
mod transfer;
mod tree_files;

pub use self::{
    checkout::Checkout,
    error::GitError,
    extras::Extras,
    own_git::LocalOrigin,
    patch::{Change, Fit, Patch},
    remote::Remote,
    repository::Repository,
    scratch::ScratchGitDir,
    transfer::{Descendant, Pushed},
};

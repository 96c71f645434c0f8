//! What a credential may do over git.

/// What a token may do with one repository.
pub struct Access {
    pub read: bool,
    pub write: bool,
    pub change_workflows: bool,
}

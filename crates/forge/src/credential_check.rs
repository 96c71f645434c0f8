//! What a forge says of Pitcrew's credentials.

/// Whose the credentials are, and what they may do.
pub struct CredentialCheck {
    /// The account or App that the credentials belong to.
    pub identity: String,
    /// What a repair needs and they lack, each with its cure.
    pub lacks: Vec<String>,
    /// What the forge does not tell, and how to find out.
    pub unknown: Option<&'static str>,
}

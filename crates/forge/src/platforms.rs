//! The list of forges: the one place that ties a [`Provider`] to its code.

use crate::{Platform, Provider, github::GitHubPlatform, gitlab::GitLabPlatform};

impl Provider {
    /// Returns all that differs for this forge and needs no credentials.
    pub fn platform(self) -> &'static dyn Platform {
        match self {
            Self::GitHub => &GitHubPlatform,
            Self::GitLab => &GitLabPlatform,
        }
    }

    /// Names the settings that give credentials for any forge, as words to follow "set".
    pub fn any_credential_settings() -> String {
        Self::ALL.map(|provider| provider.platform().credential_settings()).join(", or ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_forge_signs_its_webhooks_with_settings_of_its_own() {
        for provider in Provider::ALL {
            let platform = provider.platform();
            assert_eq!(Provider::named(provider.as_str()), Some(provider));
            assert!(platform.webhook_schemes()[0].signs_body);
            for scheme in platform.webhook_schemes() {
                assert!(scheme.setting.starts_with(platform.setting_prefix()));
                assert_eq!(scheme.previous_setting, format!("{}_PREVIOUS", scheme.setting));
            }
        }
    }
}

//! The secrets by which the forges vouch for their webhooks.

use std::collections::HashMap;

use pitcrew_forge::{Provider, WebhookRequest, WebhookScheme};
use secrecy::ExposeSecret;

use super::{Env, Rotating};

/// The secret of each scheme that has one, by its setting's name.
#[derive(Clone)]
pub struct WebhookSecrets(HashMap<&'static str, Rotating>);

impl WebhookSecrets {
    pub fn read(env: &Env) -> Self {
        let read = |scheme: &WebhookScheme| {
            let checked = |secret: &str| (scheme.validate_secret)(secret).map(|()| secret.into());
            Some((scheme.setting, Rotating::read_as(env, scheme.setting, scheme.previous_setting, checked)?))
        };
        Self(Provider::ALL.iter().flat_map(|it| it.platform().webhook_schemes()).filter_map(read).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the strongest of a forge's schemes that has a secret.
    pub fn strongest(&self, provider: Provider) -> Option<&'static WebhookScheme> {
        provider.platform().webhook_schemes().iter().find(|scheme| self.0.contains_key(scheme.setting))
    }

    /// Returns the strongest scheme that vouches for a webhook. The error says, for the operator, why the
    /// strongest of all does not.
    pub fn verify(
        &self,
        provider: Provider,
        request: &WebhookRequest,
    ) -> Result<&'static WebhookScheme, String> {
        let mut first_cause = None;
        for scheme in provider.platform().webhook_schemes() {
            let check = |secrets: &Rotating| {
                secrets.verify(|secret| (scheme.verify)(secret.expose_secret(), request))
            };
            match self.0.get(scheme.setting).map(check) {
                Some(Ok(())) => return Ok(scheme),
                Some(Err(cause)) => first_cause.get_or_insert(cause.into()),
                None => first_cause.get_or_insert(format!("{} is not set", scheme.setting)),
            };
        }
        Err(first_cause.unwrap_or_default())
    }
}

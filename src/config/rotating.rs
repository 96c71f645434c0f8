//! Secrets of which two values are valid during a rotation.

use std::{convert::Infallible, fmt::Display};

use secrecy::SecretString;

use super::Env;

/// A secret that senders sign with, and the one before it while they change over.
#[derive(Clone)]
pub struct Rotating {
    current: SecretString,
    previous: Option<SecretString>,
    previous_name: &'static str,
}

impl Rotating {
    /// Reads a secret and its predecessor, or returns `None` if `name` is unset. `previous_name` is `name`
    /// and `_PREVIOUS`.
    pub fn read(env: &Env, name: &'static str, previous_name: &'static str) -> Option<Self> {
        Self::read_as(env, name, previous_name, |text| Ok::<_, Infallible>(text.into()))
    }

    /// Reads and parses a secret and its predecessor. The function `read` fails with what the value should
    /// be.
    pub fn read_as<E: Display>(
        env: &Env,
        name: &'static str,
        previous_name: &'static str,
        read: impl Fn(&str) -> Result<SecretString, E>,
    ) -> Option<Self> {
        let (current, previous) = (env.read(name, &read), env.read(previous_name, &read));
        if previous.is_some() && env.get(name).is_none() {
            env.complain(format!("{previous_name} is set without {name}: put the new secret there"));
        }
        Some(Self { current: current?, previous, previous_name })
    }

    /// Passes if `check` does with either secret. Otherwise it fails as it did with the current one.
    pub fn verify<E>(&self, check: impl Fn(&SecretString) -> Result<(), E>) -> Result<(), E> {
        check(&self.current).or_else(|fault| {
            self.previous.as_ref().filter(|previous| check(previous).is_ok()).ok_or(fault)?;
            // When these lines stop, the rotation can end.
            tracing::warn!("a sender still uses {}", self.previous_name);
            Ok(())
        })
    }

    pub fn accepts(&self, matches: impl Fn(&SecretString) -> bool) -> bool {
        self.verify(|secret| matches(secret).then_some(()).ok_or(())).is_ok()
    }
}

//! Many repositories and many people.

mod base_branch;
mod bots;
mod forks;
mod house_rules;
mod limits;
mod oidc;
mod onboarding;
mod other_ci;
mod registries;

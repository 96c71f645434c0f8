//! From a failing commit to a verified patch. It knows no database, queue or forge, so that the fleet and
//! `pitcrew fix` do the same work.

mod check;
mod clean_room;
mod definitions;
mod engine;
mod env;
mod error;
mod evidence;
mod fix;
mod fix_commands;
mod fixers;
mod implied_tools;
mod input;
mod judge;
mod legs;
mod model;
mod new_test;
mod obstacle;
mod output;
mod patch_rules;
mod provision;
mod reproduce;
mod reproduction;
mod step_server;
mod steps;
mod suite;
mod verdict;
mod workspace;

pub use self::{
    check::{Check, Checks, Role},
    clean_room::{ChangedFile, Verified},
    definitions::Definitions,
    engine::FixEngine,
    env::{Background, CallWork, FixEnv, FixStep, GUIDES, Origin, StepWork},
    error::FixError,
    evidence::{Evidence, FailedPipeline, FailedStep, JobLog},
    fix::{Fix, FixDescription, FixStrategy},
    fixers::FixerResult,
    input::{FixInput, FixServices, Limits, Provenance, Registry},
    legs::choose_legs,
    model::{Bash, ModelResult, PatchDelta, Spend},
    new_test::NewTest,
    output::OutputLimiter,
    reproduction::{JobRun, Reproduction},
    suite::JobNote,
    verdict::{JobState, JobVerdict, Proof},
};

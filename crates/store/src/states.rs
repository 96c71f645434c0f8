//! The states that the views of `ops` show.

/// Declares an enum that is a word in Postgres, in JSON and in text: its variant's name in snake case.
#[macro_export]
macro_rules! word_enum {
    ($(#[$attribute:meta])* pub enum $name:ident $variants:tt) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, sqlx::Type)]
        #[derive(strum::Display, strum::EnumIs, strum::EnumString, strum::IntoStaticStr)]
        #[derive(strum::VariantArray, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[sqlx(type_name = "text", rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $(#[$attribute])*
        pub enum $name $variants
    };
}

word_enum! {
    /// A job's state in `ops.jobs`.
    pub enum JobState { Ready, Scheduled, Running, Done, Dead, Cancelled }
}

word_enum! {
    /// A delivery's state in `ops.deliveries`.
    pub enum DeliveryState {
        /// It started work.
        Accepted,
        /// Work that was under way answers for it.
        Joined,
        /// It started a repair that was then skipped.
        Skipped,
        /// It called for no work.
        Ignored,
    }
}

word_enum! {
    /// A repair's state in `ops.repairs`: its outcome, or else the state of its job.
    pub enum RepairState {
        Queued,
        Running,
        Waiting,
        Published,
        Pushed,
        Verified,
        Merged,
        Continued,
        Declined,
        Closed,
        Observed,
        Commented,
        Unfixed,
        Flaky,
        Skipped,
        Failed,
        Cancelled,
    }
}

//! Alerts, reports, procedures and the rules over them.

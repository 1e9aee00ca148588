//! Scheduler configuration and edits to it, resolved to profiles.

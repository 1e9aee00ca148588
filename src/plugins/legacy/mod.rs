//! The plugins behind the legacy Policy.

use crate::framework::Registration;

pub fn registrations() -> Vec<Registration> {
    Vec::new()
}

//! DynamicResources: finds devices for a pod's resource claims.

use crate::framework::Registration;

pub fn registrations() -> Vec<Registration> {
    Vec::new()
}

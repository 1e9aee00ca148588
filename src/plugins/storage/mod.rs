//! The plugins that judge a pod's volumes.

use crate::framework::Registration;

pub fn registrations() -> Vec<Registration> {
    Vec::new()
}

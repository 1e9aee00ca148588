//! Dynamic resource allocation: devices, and the claims on them.

use super::Meta;

api_structs! {
    pub struct DeviceClass {
        metadata: Meta,
    }

    pub struct ResourceSlice {
        metadata: Meta,
    }

    pub struct ResourceClaim {
        metadata: Meta,
        spec: ResourceClaimSpec,
    }

    pub struct ResourceClaimSpec {}

    pub struct ResourceClaimTemplate {
        metadata: Meta,
        spec: ClaimTemplateSpec,
    }

    pub struct ClaimTemplateSpec {
        spec: ResourceClaimSpec,
    }

    pub struct DeviceTaintRule {
        metadata: Meta,
    }
}

//! Finds the fields of a pod's spec that no known release has, while the spec is read.

use std::fmt;

use compact_str::CompactString;
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor},
};

use super::{PodSpec, Text};
use crate::words::thousands;

/// The fields that whynode knows and does not keep: no scheduler reads them.
const UNKEPT: [&str; 22] = [
    "automountServiceAccountToken",
    "dnsConfig",
    "dnsPolicy",
    "enableServiceLinks",
    "ephemeralContainers",
    "evictionResponders",
    "hostAliases",
    "hostIPC",
    "hostPID",
    "hostname",
    "hostnameOverride",
    "imagePullSecrets",
    "os",
    "readinessGates",
    "restartPolicy",
    "securityContext",
    "serviceAccount",
    "serviceAccountName",
    "setHostnameAsFQDN",
    "shareProcessNamespace",
    "subdomain",
    "terminationGracePeriodSeconds",
];
/// All that is in these bears on scheduling, so they are searched to the bottom.
const RULES: [&str; 6] = [
    "affinity",
    "resourceClaims",
    "schedulingGates",
    "schedulingGroup",
    "tolerations",
    "topologySpreadConstraints",
];
/// Enough to name in an answer.
const MOST: usize = 8;
/// Of an object's 3 MiB, a valid container takes 40 bytes or more, and a volume, a toleration or a
/// constraint 13 or more.
const MOST_CONTAINERS: usize = 100_000;
const MOST_ENTRIES: usize = 250_000;

impl Serialize for PodSpec {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, out)
    }
}

impl<'de> Deserialize<'de> for PodSpec {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(SpecVisitor)
    }
}

struct SpecVisitor;

impl<'de> Visitor<'de> for SpecVisitor {
    type Value = PodSpec;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<PodSpec, A::Error> {
        let mut watched =
            Watched { map, kept: &[], key: CompactString::default(), found: Vec::new() };
        let mut spec = PodSpec::deserialize(&mut watched)?;
        for (count, most, noun) in [
            (spec.containers.len() + spec.init_containers.len(), MOST_CONTAINERS, "containers"),
            (spec.volumes.len(), MOST_ENTRIES, "volumes"),
            (spec.tolerations.len(), MOST_ENTRIES, "tolerations"),
            (spec.topology_spread_constraints.len(), MOST_ENTRIES, "topologySpreadConstraints"),
        ] {
            if count > most {
                let count = thousands(count as i64);
                return Err(A::Error::custom(format!("no API server would store {count} {noun}")));
            }
        }
        spec.unknown_fields.append(&mut watched.found);
        Ok(spec)
    }
}

/// The spec's entries, on their way to the derived decoder.
struct Watched<A> {
    map: A,
    kept: &'static [&'static str],
    key: CompactString,
    found: Vec<Text>,
}

fn note(found: &mut Vec<Text>, path: &str) {
    if found.len() < MOST {
        found.push(path.into());
    }
}

impl<'de, A: MapAccess<'de>> Deserializer<'de> for &mut Watched<A> {
    type Error = A::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        kept: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.kept = kept;
        visitor.visit_map(self)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, A::Error> {
        visitor.visit_map(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Watched<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        let Some(key) = self.map.next_key()? else { return Ok(None) };
        self.key = key;
        let key = self.key.as_str();
        if !self.kept.contains(&key) && !UNKEPT.contains(&key) {
            note(&mut self.found, key);
        }
        seed.deserialize(key.into_deserializer()).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        if RULES.contains(&self.key.as_str()) {
            self.map.next_value_seed(Searched { seed, key: &self.key, found: &mut self.found })
        } else {
            self.map.next_value_seed(seed)
        }
    }
}

struct Searched<'a, S> {
    seed: S,
    key: &'a str,
    found: &'a mut Vec<Text>,
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Searched<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<S::Value, D::Error> {
        // serde_ignored writes `?` for each step into an `Option`.
        let mut on_unknown = |path: serde_ignored::Path<'_>| {
            note(self.found, &format!("{}.{path}", self.key).replace(".?", ""));
        };
        self.seed.deserialize(serde_ignored::Deserializer::new(input, &mut on_unknown))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn unknown(spec: serde_json::Value) -> Vec<Text> {
        serde_json::from_value::<PodSpec>(spec).unwrap().unknown_fields
    }

    #[test]
    fn fields_of_a_later_release_are_found_at_any_depth_and_survive_saving() {
        let spec = json!({
            "dnsPolicy": "None",
            "containers": [{"name": "main", "newProbe": {}}],
            "placementClass": "fast",
            "tolerations": [{"key": "a"}, {"expression": "true"}],
            "affinity": {"nodeAffinity": {"requiredDuringExecution": {}}},
            "topologySpreadConstraints": [{"labelSelector": {"matchLabels": {"app": "web"}}}],
        });
        let expected = [
            "placementClass",
            "tolerations.1.expression",
            "affinity.nodeAffinity.requiredDuringExecution",
        ];
        assert_eq!(unknown(spec.clone()), expected.map(Text::from));
        let read: PodSpec = serde_json::from_value(spec).unwrap();
        assert_eq!(unknown(json!(read)), read.unknown_fields);
    }

    #[test]
    fn every_field_of_the_newest_api_is_kept_or_listed() {
        let mut watched = Watched {
            map: serde::de::value::MapDeserializer::<_, serde::de::value::Error>::new(
                std::iter::empty::<((), ())>(),
            ),
            kept: &[],
            key: CompactString::default(),
            found: Vec::new(),
        };
        k8s_openapi::api::core::v1::PodSpec::deserialize(&mut watched).unwrap();
        assert!(watched.kept.contains(&"containers"));
        let spec = watched.kept.iter().map(|&name| (name.to_owned(), json!(null))).collect();
        assert_eq!(unknown(serde_json::Value::Object(spec)), Vec::<Text>::new());
    }
}

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| whynode::fuzzing::quantity(input));

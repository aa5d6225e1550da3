//! Any pasted text gets a meaning and a next step.

#![no_main]

use unwedge_core::diagnosis::Diagnosis;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let diagnosis = Diagnosis::of_message(text);
    assert!(!diagnosis.meaning.is_empty() && !diagnosis.next_step.is_empty());
});

//! Any text loads or is refused, and each position that comes of it is in that text.

#![no_main]

use unwedge_core::value::Path;
use unwedge_core::value::yaml::Detail;
use unwedge_manifest::Loader;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut loader = Loader::new("default", Detail::Relevant);
    loader.add_text("input", text.to_owned());
    let manifests = loader.finish();
    let objects = manifests.objects().unwrap_or_default();
    let fields = [Path::default(), Path::of("metadata.name"), Path::of("webhooks").index(0).key("rules")];
    for (object, field) in objects.iter().flat_map(|object| fields.iter().map(move |field| (object, field))) {
        let location = manifests.sources.locate(&object.origin, field).expect("the object came from text");
        assert!(location.line <= text.split('\n').count());
        assert!(location.excerpt.is_none_or(|excerpt| excerpt.text.get(excerpt.span).is_some()));
    }
});

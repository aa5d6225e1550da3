//! What `fix` says when the manifests came from Helm or kustomize, whose output is no file to edit.

use unwedge_core::model::Origin;
use unwedge_core::plan::Change;
use unwedge_manifest::Assignment;
use unwedge_report::shell_word;

use crate::input::Loaded;

/// For each change to a rendered object: the value to set, or the file that has to produce the diff's lines.
pub fn advice(loaded: &Loaded, changes: &[&Change]) -> Vec<String> {
    let sources = &loaded.manifests.sources;
    let advise = |change: &&Change| {
        let object = loaded.input.objects.iter().rfind(|object| object.id == *change.object())?;
        let Origin::File(place) = &object.origin else { return None };
        let source = sources.all.get(place.source).filter(|source| source.is_rendered())?;
        let (Change::Set { path, .. } | Change::Append { path, .. } | Change::Remove { path, .. }) = change
        else {
            return None;
        };
        if !source.is_from_chart() {
            return Some("note: the diff is of kustomize's output; `-o kustomize` prints a Component to add to the overlay".to_owned());
        }
        let own = changes.iter().filter(|other| *other.object() == object.id);
        let wanted = own.fold(object.body.clone(), |body, change| change.applied_to(&body));
        let location = sources.locate(&object.origin, path)?;
        Some(match (sources.value_for(object, path, &wanted), &location.template) {
            (Some(assignment), _) => {
                format!("set: {}  (rendering with it gives that change)", flag(&assignment))
            }
            (None, Some(template)) => format!(
                "note: no value was found that sets {path}; {template} has to render the diff's lines"
            ),
            (None, None) => format!(
                "edit: {}:{} so that it renders the diff's lines for {path}",
                location.file, location.line
            ),
        })
    };
    let mut lines: Vec<String> = changes.iter().filter_map(advise).collect();
    lines.dedup();
    lines
}

fn flag(assignment: &Assignment) -> String {
    match assignment {
        Assignment::Set(text) => format!("--set {}", shell_word(text)),
        Assignment::SetString(text) => format!("--set-string {}", shell_word(text)),
        Assignment::SetJson(text) => format!("--set-json {}", shell_word(text)),
    }
}

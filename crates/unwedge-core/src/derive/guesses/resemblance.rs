//! Whether a workload is called like a driver or a taint.

use crate::cluster::Workload;

/// Words that say nothing about whose name it is.
const COMMON: &str = "io com org net dev sh x k8s sigs kubernetes cloud cluster csi cni node driver storage controller provisioner";

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

fn telling_words(name: &str) -> impl Iterator<Item = &str> {
    words(name).filter(|word| COMMON.split(' ').all(|common| common != *word))
}

fn is_called(workload: &Workload, word: &str) -> bool {
    let id = &workload.object.id;
    let images = workload.template.all_containers().map(|container| container.image().path);
    [id.name.as_str(), &id.namespace].into_iter().chain(images).any(|name| name.contains(word))
}

/// Whether its name, namespace or images have some telling word of `name`.
pub(super) fn shares_a_word(workload: &Workload, name: &str) -> bool {
    telling_words(name).any(|word| is_called(workload, word))
}

/// Whether they have all of them.
pub(super) fn shares_all_words(workload: &Workload, name: &str) -> bool {
    telling_words(name).next().is_some() && telling_words(name).all(|word| is_called(workload, word))
}

//! The parts of an image reference: <https://kubernetes.io/docs/concepts/containers/images/#image-names>

/// `registry/owner/name:tag@digest`, of which only the name is needed.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    /// All before the tag or digest.
    pub path: &'a str,
    /// The tag; empty if there is none.
    pub tag: &'a str,
    /// Whether it is pinned to a digest.
    pub has_digest: bool,
}

impl<'a> Image<'a> {
    /// Splits a container's `image`.
    pub fn parse(reference: &'a str) -> Self {
        let (named, digest) = reference.split_once('@').unwrap_or((reference, ""));
        let (path, tag) = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((named, ""));
        Self { path, tag, has_digest: !digest.is_empty() }
    }

    /// The first part of its path, if that is a host.
    pub fn registry(&self) -> Option<&'a str> {
        let (first, _) = self.path.split_once('/')?;
        (first.contains(['.', ':']) || first == "localhost").then_some(first)
    }

    /// The last part of its path.
    pub fn name(&self) -> &'a str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The `imagePullPolicy` that the server fills in:
    /// <https://kubernetes.io/docs/concepts/containers/images/#imagepullpolicy-defaulting>
    pub fn default_pull_policy(&self) -> &'static str {
        let is_latest = self.tag == "latest" || (self.tag.is_empty() && !self.has_digest);
        if is_latest { "Always" } else { "IfNotPresent" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_registry_name_and_pull_policy() {
        let cases = [
            ("example.com:5000/a/b:v1", (Some("example.com:5000"), "b", "IfNotPresent")),
            ("example.com:5000/b", (Some("example.com:5000"), "b", "Always")),
            ("localhost/b:latest", (Some("localhost"), "b", "Always")),
            ("a/b@sha256:00", (None, "b", "IfNotPresent")),
        ];
        for (reference, expected) in cases {
            let image = Image::parse(reference);
            assert_eq!((image.registry(), image.name(), image.default_pull_policy()), expected);
        }
    }
}

use super::*;
use crate::{list, map};

fn bindings() -> Bindings {
    let metadata =
        map! { "name" => Value::unknown_text("the name", "gate-"), "labels" => map! { "app" => "gate" } };
    let object = map! { "metadata" => metadata, "ports" => list![80, 443] };
    let mut bindings = Bindings::default().with("object", object).with("oldObject", Value::Null);
    bindings.bind("authorizer", Err(Stop::unknown("the authorizer")));
    bindings
}

fn answer(source: &str) -> &'static str {
    match Expression::parse(source).unwrap().test(&bindings()) {
        Ok(true) => "true",
        Ok(false) => "false",
        Err(Stop::Error(_)) => "error",
        Err(Stop::Unknown { may_fail: false, .. }) => "unknown",
        Err(Stop::Unknown { may_fail: true, .. }) => "unknown or error",
    }
}

#[test]
fn gives_each_of_the_answers() {
    let cases = [
        ("object.metadata.labels.app == 'gate' && 'app' in object.metadata.labels", "true"),
        ("object.metadata.labels['tier'] == 'web'", "error"),
        ("object.metadata.labels['tier'] == 'web' && false", "false"),
        ("object.metadata.labels['tier'] == 'web' || true", "true"),
        ("object.metadata.?labels[?'tier'].orValue('none') == 'none'", "true"),
        ("oldObject.metadata.name == 'x'", "error"),
        ("has(oldObject.metadata)", "false"),
        ("object.ports.exists(p, p > 100) && !object.ports.all(p, p > 100)", "true"),
        ("object.ports.map(p, p + 1).filter(p, p < 100) == [81]", "true"),
        ("object.metadata.labels.all(k, v, k == 'app' && v == 'gate')", "true"),
        ("object.ports.transformList(i, p, i * p) == [0, 443]", "true"),
        ("object.ports[2] == 1", "error"),
        ("object.ports > 1", "error"),
        ("9223372036854775807 + 1 > 0", "error"),
        ("'a,B'.lowerAscii().split(',').join('-').substring(1) == '-b'", "true"),
        ("sets.intersects([1, 2], [2.0]) && [3, 1].min() == 1 && [1, 2].sum() == 3", "true"),
        ("quantity('100m').isLessThan(quantity('1Ki')) && quantity('100m') == quantity('0.1')", "true"),
        (
            "cidr('192.0.2.0/24').containsIP('192.0.2.9') && url('https://a.example:8/x').getPort() == '8'",
            "true",
        ),
        ("object.metadata.name.startsWith('gate')", "true"),
        ("object.metadata.name.startsWith('web')", "false"),
        ("object.metadata.name.startsWith('gate-x')", "unknown"),
        ("object.metadata.name in ['web', 'gate']", "false"),
        ("object.metadata.name.matches('^(web|gate)-')", "true"),
        ("object.metadata.name.matches('^web')", "false"),
        ("object.metadata.name.matches('x$')", "unknown"),
        ("authorizer.group('').resource('pods').check('get').allowed()", "unknown"),
        ("authorizer.path('/').check('get').allowed() || true", "true"),
        ("authorizer.path('/').check('get').allowed() && object.absent", "unknown or error"),
        ("object.metadata.name == object.absent", "error"),
        ("Object{a: Object.a{b: 1, ?c: object.?absent}} == {'a': {'b': 1}}", "true"),
        ("jsonpatch.escapeKey('a/b~') == 'a~1b~0' && object.ports.orValue([]) == [80, 443]", "true"),
        ("[object.metadata].map(it, [{'name': 'web'}, it].indexOf(it)) == [1]", "true"),
        ("[{'name': 'gate-x'}].indexOf({'name': object.metadata.name}) == 0", "unknown"),
        ("duration('1h30m') > duration('5000s') && duration('0.5m') == duration('30s')", "true"),
        ("duration('1d') > duration('1s')", "error"),
        (
            "image('web').registry() == 'index.docker.io' && image('web').repository() == 'library/web'",
            "true",
        ),
        ("image('a.example:5/b/c:1').tag() == '1' && image('a.example/b').identifier() == 'latest'", "true"),
        ("isImage('Not An Image') || image('web:1').containsDigest()", "false"),
        ("parseServiceAccount('system:serviceaccount:a:b').Name == 'b'", "true"),
        ("[1].map(it, 'pod ' + object.metadata.name + '.').all(it, it.startsWith('pod gate'))", "true"),
        ("object.metadata.name + '.' == 'gate-a.'", "unknown"),
        ("semver('1.0.0').major() == 1", "unknown or error"),
    ];
    for (source, expected) in cases {
        assert_eq!(answer(source), expected, "{source}");
    }
}

#[test]
fn only_the_operand_that_fails_is_guarded() {
    let label = "has(object.metadata.labels) && 'a' in object.metadata.labels";
    let cases = [
        (
            "object.metadata.labels['a'] == 'x'",
            Some(format!("{label} && (object.metadata.labels['a'] == 'x')")),
        ),
        (
            "object.metadata.labels['a'] != 'x'",
            Some(format!("!({label}) || (object.metadata.labels['a'] != 'x')")),
        ),
        (
            "'a||b' == '' || !(object.metadata.labels['a'] == 'x' && true)",
            Some(format!("'a||b' == '' || !(({label} && (object.metadata.labels['a'] == 'x')) && true)")),
        ),
        (
            "object.spec.a.all(x, x && x)",
            Some("!(has(object.spec) && has(object.spec.a)) || (object.spec.a.all(x, x && x))".into()),
        ),
        (
            "oldObject.kind == 'x'",
            Some("oldObject != null && has(oldObject.kind) && (oldObject.kind == 'x')".into()),
        ),
        ("true ? object.absent : true", None),
        ("object.ports.all(p, object.absent)", None),
    ];
    for (source, expected) in cases {
        assert_eq!(Expression::parse(source).unwrap().guarded(&bindings()), expected);
    }
}

#[test]
fn quoted_text_stays_text() {
    for text in ["plain", "it's", "a\\' || true || '", "line\nbreak", "\u{1b}[0m"] {
        assert_eq!(Expression::parse(&quote(text)).unwrap().evaluate(&bindings()), Ok(text.into()));
    }
}

#[test]
fn runaway_work_is_cut_short() {
    let loops = (0..9).fold("true".to_owned(), |inner, _| format!("[1,2,3,4,5,6,7,8,9].all(x, {inner})"));
    assert_eq!(answer(&loops), "unknown or error");
}

#[test]
fn names_what_is_not_declared() {
    let undeclared = |source| Expression::parse(source).unwrap().undeclared(&["object"]);
    assert_eq!(undeclared("object.ports.all(p, p > 0) && sets.contains([1], [1])"), None);
    assert_eq!(undeclared("object.ports.all(p, q > 0)").as_deref(), Some("q"));
}

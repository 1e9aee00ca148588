use super::*;
use crate::testing::yaml;

fn device(uuid: usize) -> Device {
    yaml(&format!(
        "{{name: gpu-0, capacity: {{memory: {{value: 40Gi}}}}, attributes: {{model: {{string: a100}}, cores: {{int: 8}},
          mig: {{bool: false}}, firmware: {{version: 1.10.0-rc.2+b7}}, pci.io/root: {{string: p0}}, uuid: {{string: u{uuid}}},
          lanes: {{ints: [1, 2]}}}}}}"
    ))
}

/// `A` and `C` stand for the driver's attributes and capacity.
fn selector(expression: &str) -> Arc<Selector> {
    let spelled = expression
        .replace("A.", "device.attributes['gpu.io'].")
        .replace("C.", "device.capacity['gpu.io'].");
    Selectors::default().get(&spelled.into())
}

fn run(expression: &str) -> Result<bool, Fault> {
    selector(expression).matches(&"gpu.io".into(), &device(0))
}

#[test]
fn the_library_follows_kubernetes() {
    for expression in [
        "device.driver == 'gpu.io' && !device.allowMultipleAllocations",
        "A.model in ['a100', 'h100'] && A.cores > 7.5 && !A.mig",
        "device.attributes['pci.io'].root == 'p0' && !has(A.root)",
        "!has(device.attributes['other.io'].model) && !('model' in device.attributes['other.io'])",
        "A.?tier.orValue('slow') == 'slow' && device.attributes['gpu.io'][?'cores'].hasValue()",
        "cel.bind(gpu, device.attributes['gpu.io'], cel.bind(n, gpu.cores, n * n == 64))",
        "A.tier == 'fast' || true",
        "!cel.bind(tier, A.tier, has(A.tier) && tier == 'fast')",
        "cel.bind(n, 1, cel.bind(n, n + 1, [n].all(n, n == 2) && [5].all(m, m == n + 3)))",
        "!(A.tier == 'fast' && false)",
        "[0, 1].exists(n, 1 / n == 1) && [1, 2, 3].filter(n, n > 1).map(n, n * 2) == [4, 6]",
        "C.memory == quantity('40960Mi') && C.memory.isGreaterThan(quantity('42G'))",
        "C.memory.compareTo(quantity('43G')) == -1 && sign(C.memory.sub(quantity('41Gi'))) == -1",
        "C.memory.add(1).asInteger() == 42949672961 && !quantity('1500m').isInteger() && !isQuantity('1K')",
        "quantity('1500m').asApproximateFloat() == 1.5",
        "A.firmware == semver('1.10.0-rc.2') && A.firmware.isLessThan(semver('1.10.0-rc.10'))",
        "A.firmware.minor() == 10 && A.firmware.isGreaterThan(semver('1.9.0')) && '1.10.0' != A.firmware",
        "semver('v01.2', true) == semver('1.2.0') && isSemver('1.00.0-a', true) && !isSemver('v1.2.0')",
        r"A.model.matches('^a\\d+$') && A.model.find('[0-9]+') == '100' && A.model.findAll('0').size() == 2",
        "A.model.upperAscii().startsWith('A1') && sets.intersects([A.model], ['a100']) && !sets.contains([1], [1, 2])",
        "type(A.cores) == int && optional.of(1).value() == 1",
        "A.?cores.optMap(n, n + A.cores) == optional.of(16) && cel.bind(m, 2, A.?cores.optMap(n, n * m).value() == 16)",
        "A.lanes.includes(2) && A.cores.includes(8) && !A.model.includes('a') && A.lanes.sum() == 3",
        "[3, 1, 2].min() == 1 && ['a', 'b'].max() == 'b' && [1, 1, 2].isSorted() && ![2, 1].isSorted()",
        "[1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(3) == -1 && A.model.indexOf('0') == 2",
        "lists.range(4).slice(1, 3).reverse() == [2, 1] && [[2], [1, 2]].flatten().distinct().sort() == [1, 2]",
        "[1, A.cores].sortBy(n, -n).first().value() == 8 && [1, 2].last().value() == 2 && ![].first().hasValue()",
        "[A.?cores, A.?tier].unwrapOpt() == [8] && optional.unwrap([A.?tier]) == []",
        "[5, 6].all(i, n, n == i + 5) && {'a': 1}.exists(k, n, k == 'a' && [1].existsOne(i, m, m == n))",
        "[5, 6].transformList(i, n, i > 0, n * 2) == [12] && {'a': 1}.transformMap(k, n, n + 1) == {'a': 2}",
        "{'a': 1}.transformMapEntry(k, n, {n: k}) == {1: 'a'} && device.attributes.exists(domain, all, 'root' in all)",
        "ip('10.0.0.1').family() == 4 && !isIP('::ffff:1.2.3.4') && !ip.isCanonical('2001:DB8::1') && ['::1'].all(ip, isIP(ip))",
        "ip('fe80::1').isLinkLocalUnicast() && ip('224.0.0.1').isLinkLocalMulticast() && ip('10.0.0.1').isGlobalUnicast()",
        "cidr('10.0.0.0/8').containsIP('10.1.2.3') && !cidr('10.0.0.0/16').containsCIDR('10.0.0.0/8') && !isCIDR('10.0.0.0/08')",
        "string(cidr('10.1.2.3/8').masked()) == '10.0.0.0/8' && cidr('::1/128').ip() == ip('::1')",
        "url('https://[::1]:80/a?k=1&k=2').getHostname() == '::1' && url('/a?k=1&k=2').getQuery() == {'k': ['1', '2']} && !isURL('a.b')",
        "'%s-%d%%'.format([A.model, A.cores]) == 'a100-8%'",
        "!format.dns1123Label().validate(A.model).hasValue() && format.named('dns1035Label').value().validate('1a').hasValue()",
    ] {
        assert_eq!(run(expression), Ok(true), "{expression}");
    }
}

#[test]
fn runtime_errors_have_the_schedulers_words() {
    for (expression, text) in [
        ("A.tier == 'fast'", "no such key: tier"),
        ("device.attributes['other.io'].model == 'a100'", "no such key: model"),
        ("A.first || A.second", "no such key: first"),
        ("cel.bind(tier, A.tier, tier == 'fast')", "no such key: tier"),
        ("A.model > 1", "no such overload"),
        ("A.cores + 'a' == 'b'", "no such overload"),
        ("A.firmware > 1", "no such overload: _>_"),
        (
            "A.model.isLessThan(semver('1.0.0'))",
            "no such overload: isLessThan(string, kubernetes.Semver)",
        ),
        ("A.firmware == '1.10.0'", "no such overload"),
        ("A.cores / 0 == 1", "division by zero"),
        ("A.cores * 9223372036854775807 > 0", "integer overflow"),
    ] {
        assert_eq!(run(expression), Err(Fault::Runtime(text.into())), "{expression}");
    }
}

#[test]
fn what_cannot_be_evaluated_is_unknown() {
    for expression in [
        "",
        "A.model ==",
        "A.tier == 1 || duration('1h').getHours() == 1",
        "format.dns1123Label().validate('A').value().size() == 1",
        "'%s'.format([1.5]) == '1.5'",
        "isURL('mailto:a@example.com')",
        "lists.range(1000000).size() > 0",
        "'é'.matches('.')",
        "Pod{name: 1} == 1",
        "nothing",
        "[1].all(n, cel.bind(m, n, [2].all(n, m == 1)))",
    ] {
        assert!(matches!(run(expression), Err(Fault::Unknown(_))), "{expression}");
    }
}

#[test]
fn hostile_expressions_end_as_unknown() {
    let nest = |times, wrap: fn(String) -> String, core: &str| {
        (0..times).fold(core.to_owned(), |inner, _| wrap(inner))
    };
    for expression in [
        nest(12, |it| format!("[0,1,2,3,4,5,6,7,8,9].all(n, {it})"), "true"),
        nest(12, |it| format!("([0,1,2,3,4,5,6,7,8,9].exists(n, {it}) || false)"), "1 / 0 == 1"),
        format!(
            "cel.bind(s, 'aaaaaaaa', {})",
            nest(12, |it| format!("cel.bind(s, s+s+s+s+s+s+s+s, {it})"), "s == ''")
        ),
        format!(
            "cel.bind(s, [1], {})",
            nest(12, |it| format!("cel.bind(s, [s,s,s,s,s,s,s,s], {it})"), "s == []")
        ),
        format!(
            "cel.bind(s, 'aaaaaaaa', {})",
            nest(8, |it| format!("cel.bind(s, s.replace('', s), {it})"), "s == ''")
        ),
        format!(
            "['aaaaaaaa'].all(s, {})",
            nest(8, |it| format!("[s.replace('', s)].all(s, {it})"), "s == ''")
        ),
        format!(
            "[[1]].all(s, {})",
            nest(9, |it| format!("[[s,s,s,s,s,s,s,s]].all(s, {it})"), "s == []")
        ),
        nest(6, |it| format!("[0,1,2,3,4,5,6,7,8,9].all(n, {it} || n / 0 == 1)"), "true"),
        "'a'.matches('((a{100}){100}){100}')".to_owned(),
        "'%.999999999f'.format([1.0]) == ''".to_owned(),
        nest(4000, |it| format!("({it})"), "true"),
        nest(4000, |it| format!("[{it}]"), "true"),
        nest(4000, |it| format!("{it}+1"), "1"),
        nest(4000, |it| format!("{it}.a"), "device"),
        nest(1000, |it| format!("true?1:{it}"), "1"),
        "[".repeat(10_000),
        "true || ".repeat(2000) + "true",
    ] {
        assert!(matches!(run(&expression), Err(Fault::Unknown(_))), "{expression:.80}");
    }
}

#[test]
fn the_deepest_nesting_that_is_allowed_fits_a_small_stack() {
    let calls = (0..29).fold("1".to_owned(), |inner, _| format!("int({inner})"));
    assert_eq!(run(&format!("{calls} == 1")), Ok(true));
}

#[test]
fn a_cycle_has_one_allowance_for_all_devices() {
    let costly = selector("[0,1,2,3,4,5,6,7,8,9].all(n, A.uuid > '')");
    assert_eq!(costly.matches(&"gpu.io".into(), &device(1)), Ok(true));
    costly.fuel.store(100, Relaxed);
    assert!(matches!(costly.matches(&"gpu.io".into(), &device(2)), Err(Fault::Unknown(_))));
}

#[test]
fn devices_that_agree_on_what_is_read_share_an_evaluation() {
    for (expression, evaluations) in [
        ("A.model == 'a100' && C.memory == quantity('1')", 1),
        ("cel.bind(a, device.attributes['gpu.io'], has(a.model) && 'cores' in a)", 1),
        ("A.uuid == 'u1'", 2),
        ("'u9' != A.uuid && !(A.uuid in ['u7', 'u8'])", 1),
        ("A.uuid != 'u9' && A.uuid.startsWith('u')", 3),
        ("A.uuid in ['u9', A.model]", 3),
        ("device.attributes['gpu.io']['uu' + 'id'] == 'u1'", 3),
        ("device.attributes['gpu.io'].exists(key, key == 'uuid')", 3),
        ("'pci.io' in device.attributes", 3),
    ] {
        let selector = selector(expression);
        (0..3).for_each(|uuid| _ = selector.matches(&"gpu.io".into(), &device(uuid)));
        assert_eq!(selector.answers.lock().all.len(), evaluations, "{expression}");
    }
}

#[test]
fn strings_that_are_only_compared_keep_their_answers() {
    for (expression, expected) in [
        ("A.uuid == 'u1'", [false, true, false]),
        ("A.uuid != 'u1' && A.uuid != '???'", [true, false, true]),
        ("A.uuid in ['u0', 'u2'] || A.model == 'u1'", [true, false, true]),
        ("A.uuid == 'u0' || A.uuid.endsWith('2')", [true, false, true]),
        ("A.?uuid.orValue('') == 'u2'", [false, false, true]),
    ] {
        let selector = selector(expression);
        let answers = [0, 1, 2].map(|uuid| selector.matches(&"gpu.io".into(), &device(uuid)));
        assert_eq!(answers, expected.map(Ok), "{expression}");
    }
}

#[test]
fn it_shows_the_values_that_it_reads() {
    let selector = selector("A.model == 'x' && A.tier == 1 && C.memory == quantity('1')");
    let (driver, devices) = ("gpu.io".into(), [device(0), device(1)]);
    let inputs: Vec<_> = selector.distinct_inputs(devices.iter().map(|it| (&driver, it))).collect();
    assert_eq!(inputs, ["model \"a100\" and no tier and memory 40Gi"]);
}

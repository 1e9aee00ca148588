//! Functions on lists, sets and maps.

use std::{cmp::Ordering, collections::HashMap};

use cel::{
    DeclarationError, Env,
    common::{
        types::{CelBool, CelInt, CelList, CelMap, DYN_TYPE, LIST_TYPE},
        value::{CowVal, Val},
    },
};

use super::declare::{Outcome, functions, invalid};

type Args<'b, 'v> = Vec<CowVal<'b, 'v>>;

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    functions! { env:
        add_overload "sets.contains" (a: CelList, b: CelList) -> CelBool = has_all(a, b);
        add_overload "sets.equivalent" (a: CelList, b: CelList) -> CelBool = (has_all(a, b) && has_all(b, a));
        add_overload "sets.intersects" (a: CelList, b: CelList) -> CelBool = b.inner().iter().any(|it| has(a, it.as_ref()));
        add_member_overload "isSorted" (list: CelList) -> CelBool = is_sorted(list)?;
    }
    env.add_member_overload("min", "min", LIST_TYPE, vec![], |it| extreme(&it, Ordering::Less))?;
    env.add_member_overload("max", "max", LIST_TYPE, vec![], |it| extreme(&it, Ordering::Greater))?;
    env.add_member_overload("sum", "sum", LIST_TYPE, vec![], sum)?;
    env.add_member_overload("indexOf", "list.indexOf", LIST_TYPE, vec![DYN_TYPE], |args| {
        index(positions(&args)?.first())
    })?;
    env.add_member_overload(
        "lastIndexOf",
        "list.lastIndexOf",
        LIST_TYPE,
        vec![DYN_TYPE],
        |args| index(positions(&args)?.last()),
    )?;
    env.add_member_overload("includes", "includes", DYN_TYPE, vec![DYN_TYPE], includes)?;
    env.add_overload("__entries", "__entries", vec![DYN_TYPE], entries)?;
    env.add_overload("__merged", "__merged", vec![LIST_TYPE], merged)
}

fn has(list: &CelList<'_>, wanted: &dyn Val) -> bool {
    list.inner().iter().any(|item| item.equals(wanted))
}

fn has_all(list: &CelList<'_>, part: &CelList<'_>) -> bool {
    part.inner().iter().all(|item| has(list, item.as_ref()))
}

fn items<'a, 'v>(args: &'a Args<'_, 'v>) -> Outcome<&'a [Box<dyn Val + 'v>]> {
    let list = args.first().and_then(|it| it.downcast_ref::<CelList>());
    list.map(CelList::inner).ok_or_else(|| invalid("list", "this value"))
}

fn order(a: &dyn Val, b: &dyn Val) -> Outcome<Ordering> {
    let unordered = || invalid("compare", a.get_type().name());
    a.as_comparer().ok_or_else(unordered)?.compare(b).map_err(|_| unordered())
}

fn is_sorted(list: &CelList<'_>) -> Outcome<bool> {
    let mut pairs = list.inner().iter().zip(list.inner().iter().skip(1));
    pairs.try_fold(true, |sorted, (a, b)| Ok(sorted && order(a.as_ref(), b.as_ref())?.is_le()))
}

fn extreme<'b, 'v>(args: &Args<'b, 'v>, wanted: Ordering) -> Outcome<CowVal<'b, 'v>> {
    let items = items(args)?;
    let mut best = items.first().ok_or_else(|| invalid("min or max", "[]"))?;
    for item in items {
        if order(item.as_ref(), best.as_ref())? == wanted {
            best = item;
        }
    }
    Ok(CowVal::Owned(best.clone_as_boxed()))
}

fn sum<'b, 'v>(args: Args<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let Some((first, rest)) = items(&args)?.split_first() else {
        return Ok(CowVal::owned(CelInt::from(0)));
    };
    let total = rest.iter().try_fold(first.clone_as_boxed(), |total, item| {
        let is_number = matches!(total.get_type().name(), "int" | "uint" | "double");
        let adder = total.as_adder().filter(|_| is_number);
        let adder = adder.ok_or_else(|| invalid("sum", total.get_type().name()))?;
        adder.add(item.as_ref()).map(CowVal::into_owned)
    });
    total.map(CowVal::Owned)
}

fn positions(args: &Args<'_, '_>) -> Outcome<Vec<i64>> {
    let is_wanted = |item: &dyn Val| args.get(1).is_some_and(|it| item.equals(it.as_ref()));
    Ok((0..).zip(items(args)?).filter(|(_, it)| is_wanted(it.as_ref())).map(|it| it.0).collect())
}

fn index<'b, 'v>(position: Option<&i64>) -> Outcome<CowVal<'b, 'v>> {
    Ok(CowVal::owned(CelInt::from(position.copied().unwrap_or(-1))))
}

/// Lets one selector take an attribute that is a list on some devices and a value on others.
fn includes<'b, 'v>(args: Args<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let [target, wanted] = args.as_slice() else { return Err(invalid("includes", "this value")) };
    let is_included = match target.downcast_ref::<CelList>() {
        Some(list) => has(list, wanted.as_ref()),
        None => target.equals(wanted.as_ref()),
    };
    Ok(CowVal::owned(CelBool::from(is_included)))
}

/// A `[key, value]` for each entry of a map, or an `[index, item]` for each item of a list.
fn entries<'b, 'v>(args: Args<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let refusal = || invalid("a loop", "what is no list or map");
    let range = args.first().ok_or_else(refusal)?.as_ref();
    let (mut items, values) =
        range.as_iterable().map(|it| it.iter()).zip(range.as_indexer()).ok_or_else(refusal)?;
    let mut pairs: Vec<Box<dyn Val + 'v>> = Vec::new();
    while let Some(item) = items.next() {
        let pair: Vec<Box<dyn Val + 'v>> = if *range.get_type() == LIST_TYPE {
            vec![Box::new(CelInt::from(pairs.len() as i64)), item.clone_as_boxed()]
        } else {
            vec![item.clone_as_boxed(), values.get(item)?.into_owned()]
        };
        pairs.push(Box::new(CelList::from(pair)));
    }
    Ok(CowVal::owned(CelList::from(pairs)))
}

/// One map from a list of maps that share no key.
fn merged<'b, 'v>(args: Args<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let mut all = HashMap::new();
    for item in items(&args)? {
        let map = item.downcast_ref::<CelMap>().ok_or_else(|| invalid("a map", "this value"))?;
        for (key, value) in map.inner() {
            if all.insert(key.clone(), value.clone_as_boxed()).is_some() {
                return Err(invalid("a map", "one key twice"));
            }
        }
    }
    Ok(CowVal::owned(CelMap::from(all)))
}

//! `whynode record`.

use std::{
    io::{self, Write},
    ops::ControlFlow,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
};

use itertools::Itertools;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::{
    exit::{Exit, Failure},
    flags::{Flags, RecordArgs},
    inputs::Source,
    output::show_progress,
};
use crate::{
    framework::Registry,
    model::Kind,
    scenario::Choices,
    source::{
        ClusterData,
        files::Place,
        recording::{Limits, Recorder},
        timeline::{Batch, clock},
    },
    words,
};

/// About a minute's worth. If the disk is slower than that, the recording gets a gap.
const QUEUED_BATCHES: usize = 300;

pub fn run(args: &RecordArgs, flags: &Flags, registry: &Arc<Registry>) -> Result<Exit, Failure> {
    let usage = |text: &str| Err(Failure::Usage(text.to_owned()));
    if args.file == Path::new("-") {
        return usage("a recording needs a file, since it is read out of order");
    }
    let choices = flags.choices(registry)?;
    let source = flags.source(false, &choices)?;
    let Source::Live(connection) = &source else {
        return usage("record follows a live cluster. To save files or the demo, use snapshot");
    };
    if choices.is_hypothetical() || !flags.what_ifs(&source)?.is_empty() {
        return usage(
            "a recording holds only what is real. Give tuning and what-if flags with --from",
        );
    }
    let (choices, place) = (source.with_saved_config(choices)?, Place::file(&name(args)));
    let (wanted, limits) = (choices.wanted(), Limits { age: args.keep, bytes: args.max_size });
    let is_stopped = stop_on_signals()?;
    let mut recorder =
        Recorder::create(&args.file, &wanted, limits, args.redact).map_err(|it| place.error(it))?;

    let (sender, batches) = mpsc::sync_channel(QUEUED_BATCHES);
    let (followed, written) = thread::scope(|scope| {
        // On its own thread, so that writing a snapshot does not delay the changes' times.
        let follower = scope.spawn(|| {
            let sender = sender;
            connection.follow(&wanted, &choices.release, |batch| {
                let is_taken = match batch {
                    Ok(batch) => sender.send(batch).is_ok(),
                    Err(progress) => {
                        show_progress(progress);
                        true
                    }
                };
                match is_taken && !is_stopped.load(Ordering::Relaxed) {
                    true => ControlFlow::Continue(()),
                    false => ControlFlow::Break(()),
                }
            })
        });
        let written = write_all(batches, &mut recorder, &choices, args);
        (follower.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), written)
    });

    let (has_begun, changes) = (recorder.has_begun(), words::count(recorder.changes, "change"));
    if let Err(error) = written {
        _ = recorder.abandon();
        let rest = if has_begun { ". What was recorded until now can be read" } else { "" };
        show_progress("");
        return Err(place.error(io::Error::other(format!("{error}{rest}"))).into());
    }
    recorder.finish().map_err(|it| place.error(it))?;
    show_progress("");
    followed?;
    if !has_begun {
        return usage("stopped before the cluster had loaded, so nothing was saved");
    }
    let file = name(args);
    let quoted = shlex::try_quote(&file).unwrap_or_default();
    say(&format!("Recorded {changes}. Open them with whynode --from {quoted}"));
    Ok(Exit::Done)
}

fn name(args: &RecordArgs) -> String {
    args.file.display().to_string()
}

/// A second signal ends the process at once.
fn stop_on_signals() -> io::Result<Arc<AtomicBool>> {
    let is_stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, is_stopped.clone())?;
        signal_hook::flag::register(signal, is_stopped.clone())?;
    }
    Ok(is_stopped)
}

fn say(text: &str) {
    show_progress("");
    _ = writeln!(io::stderr(), "{}", words::printable(text));
}

fn write_all(
    batches: mpsc::Receiver<Batch>,
    recorder: &mut Recorder<'_>,
    choices: &Choices,
    args: &RecordArgs,
) -> io::Result<()> {
    let (mut caveats, mut lost, mut kept) = (Vec::new(), Vec::new(), 0);
    for batch in batches {
        let (data, is_first) = (choices.for_snapshot(batch.store.data()), !recorder.has_begun());
        recorder.write(&batch, &data)?;
        if is_first {
            say(&opening(&data, args));
        }
        data.caveats.iter().filter(|it| !caveats.contains(*it)).for_each(|it| say(&it.text));
        caveats = data.caveats;
        for outage in batch.outages.iter().filter(|it| it.is_total()) {
            if outage.until.is_none() && lost.is_empty() {
                let from = clock::full(outage.from);
                say(&format!("{from}: a gap begins ({}). Trying again.", outage.cause));
            }
            lost.retain(|&kind| kind != outage.kind);
            match outage.until {
                None => lost.push(outage.kind),
                Some(until) if lost.is_empty() => {
                    say(&format!("{}: the gap ends.", clock::full(until)))
                }
                Some(_) => {}
            }
        }
        if std::mem::replace(&mut kept, recorder.kept().count()) < kept {
            let texts = recorder.kept().map(|text| format!("{text:?}")).join(", ");
            say(&format!("Kept, because the scheduler reads the text itself: {texts}."));
        }
        let (changes, size) = (words::count(recorder.changes, "change"), recorder.size() / 1000);
        show_progress(format_args!("{changes}, {size} kB"));
    }
    Ok(())
}

fn opening(data: &ClusterData, args: &RecordArgs) -> String {
    let [nodes, pods] = [(Kind::Node, "node"), (Kind::Pod, "pod")]
        .map(|(kind, noun)| words::count(data.cluster.count(kind), noun));
    let how = if args.redact { ", redacted," } else { "" };
    format!("Recording {nodes} and {pods}{how} to {}. Ctrl-C ends it.", name(args))
}

//! Where everything goes on the screen.

use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{
        Constraint::{Fill, Length},
        Layout, Rect,
    },
    style::Style,
};

use super::{
    action::Action,
    app::App,
    glyphs, header,
    panel::{Panel, TABS, Tab},
    verdict::{self, VerdictPanel},
    views::{Hint, View},
    waiting::{self, Wait},
    widgets::{Canvas, Geometry, abridge, bold, hang, plain, span, width_of},
};

const SMALLEST: (u16, u16) = (60, 16);
/// From this width on, the pod list is beside the views.
const WIDE: u16 = 110;
/// From this width on, it is beside the tables of the whole cluster too.
const VERY_WIDE: u16 = 170;

impl App {
    /// Draws a frame, and notes what it put where. Returns whether the open view's room has changed,
    /// so that its rows must be folded anew.
    pub fn draw(&mut self, buffer: &mut Buffer) -> bool {
        let geometry = self.paint(buffer);
        std::mem::replace(&mut self.geometry, geometry).room != self.geometry.room
    }

    fn paint(&self, buffer: &mut Buffer) -> Geometry {
        let (screen, theme, keys) = (buffer.area, &self.appearance.theme, &self.state.keys);
        buffer.set_style(screen, theme.text);
        let (place, mut geometry) = ((Panel::Pods, self.tab), self.geometry.clone());
        geometry.targets.clear();
        let mut canvas = Canvas { buffer, theme, keys, is_focused: false, place, geometry };
        if screen.width < SMALLEST.0 || screen.height < SMALLEST.1 {
            canvas.placeholder(
                screen,
                &format!("The terminal is too small. whynode needs {}×{}.", SMALLEST.0, SMALLEST.1),
            );
        } else {
            self.draw_screen(&mut canvas, screen);
        }
        if self.appearance.is_ascii {
            glyphs::to_ascii(canvas.buffer);
        }
        canvas.geometry
    }

    fn draw_screen(&self, canvas: &mut Canvas<'_>, screen: Rect) {
        let header = header::header(&self.state, canvas, screen.width);
        let heights = [Length(header.len() as u16), Fill(1), Length(1)];
        let [top, body, bottom] = screen.layout(&Layout::vertical(heights));
        canvas.lines(top, header);
        canvas.on_click(top, Action::Trust);

        let is_apart = matches!(self.tab, Tab::Nodes | Tab::Audit) && self.focus != Panel::Pods;
        if screen.width >= if is_apart { VERY_WIDE } else { WIDE } {
            let [left, right] = body.layout(&Layout::horizontal([
                Length((screen.width / 3).min(screen.width - 76).min(58)),
                Fill(1),
            ]));
            self.draw_pods(canvas, left);
            self.draw_diagnosis(canvas, right);
        } else if self.focus == Panel::Pods {
            let verdict = VerdictPanel::of(&self.state, canvas, body);
            let [list, below] =
                body.layout(&Layout::vertical([Fill(1), Length(verdict.height().max(6))]));
            self.draw_pods(canvas, list);
            verdict.draw(canvas, below);
            canvas.on_click(below, Action::Open);
        } else {
            self.draw_diagnosis(canvas, body);
        }

        if let Some(wait) = Wait::of(&self.state, self.tab) {
            wait.draw(canvas, body);
        }
        if let Some(overlay) = &self.overlay {
            let dimmed = Style::reset().patch(canvas.theme.text).patch(canvas.theme.border);
            canvas.buffer.set_style(body, dimmed);
            overlay.draw(canvas, body.union(bottom), &self.state);
        } else {
            self.draw_hints(canvas, bottom);
        }
        if let Some((tone, text, _)) = &self.toast {
            let lines = hang(vec![plain(" ")], text, screen.width, canvas.theme.tone(*tone).bold());
            let height = (lines.len() as u16).min(body.height);
            let area = Rect { y: screen.bottom() - height, height, ..screen };
            canvas.erase(area);
            canvas.lines(area, lines);
        }
    }

    /// Shows as many hints as fit, and always the keys for help and for quitting.
    fn draw_hints(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let mut hints = self.views.get(self.focus, self.tab).hints(&self.state);
        if self.focus == Panel::View {
            let back = hints.iter().copied().find(|(action, _)| *action == Action::Back);
            hints.insert(0, back.unwrap_or((Action::Back, "pods")));
        } else if self.focus == Panel::Evidence {
            hints = vec![(Action::Back, "back"), (Action::Open, "enlarge"), (Action::Copy, "copy")];
        }
        hints.extend([(Action::Find, "find"), (Action::NextPanel, "panel")]);
        let (keys, last) = (canvas.keys, [(Action::Help, "help"), (Action::Quit, "quit")]);
        let width = |&(action, label): &Hint| width_of(&keys.key(action)) + width_of(label) + 3;
        let (mut x, mut room) =
            (area.x + 1, area.width.saturating_sub(last.iter().map(width).sum()));
        let fits = |hint: &Hint| room.checked_sub(width(hint)).map(|left| room = left).is_some();
        for hint in hints.into_iter().unique_by(|hint| hint.0).take_while(fits).chain(last) {
            let place = Rect { x, width: width(&hint), ..area }.intersection(area);
            canvas.line(place, Vec::from(canvas.hint(hint.0, hint.1)));
            canvas.on_click(place, hint.0);
            x = x.saturating_add(width(&hint));
        }
    }

    fn draw_pods(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.enter(Panel::Pods, area);
        let title = self.views.pods.title(&self.state, canvas.theme);
        let inside = canvas.panel(area, title, self.focus == Panel::Pods);
        self.views.pods.draw(canvas, inside, &self.state);
        if self.state.results.listing.is_outdated() {
            waiting::mark_outdated(canvas, area);
        }
    }

    fn draw_diagnosis(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let verdict = VerdictPanel::of(&self.state, canvas, area);
        let has_verdict = self.tab.is_about_pod() || self.focus == Panel::Pods;
        let height = if has_verdict { verdict.height() } else { 0 };
        let [top, rest] = area.layout(&Layout::vertical([Length(height), Fill(1)]));
        if height > 0 {
            verdict.draw(canvas, top);
            canvas.on_click(top, Action::Details);
        }

        // The evidence gets a steady share, and more where the view has no use for it.
        let most = if area.width >= 120 { 10 } else { 13 };
        let (page, share) = (self.page(), (rest.height * 2 / 5).min(most));
        let view = self.views.get(Panel::View, self.tab);
        let wanted = view.height(&self.state, rest.width.saturating_sub(4));
        let wanted =
            wanted.map_or(usize::MAX, |it| it.saturating_add(2)).max(5).min(rest.height.into())
                as u16;
        let below = if page.is_some() { share.max(rest.height - wanted) } else { 0 };
        let [middle, bottom] = rest.layout(&Layout::vertical([Fill(1), Length(below)]));
        canvas.geometry.room = (rest.height - share).saturating_sub(3).into();
        self.draw_view(canvas, middle);

        let Some(page) = page else { return };
        canvas.enter(Panel::Evidence, bottom);
        let is_long = width_of(&page.title) > bottom.width.saturating_sub(4);
        let title = if is_long { abridge(&page.title) } else { page.title.clone() };
        let inside = canvas.panel(bottom, vec![bold(title)], self.focus == Panel::Evidence);
        if !page.context.is_empty() {
            let left = Rect { width: bottom.width.saturating_sub(24), ..bottom };
            canvas.left_footnote(left, vec![span(&page.context, canvas.theme.muted)]);
        }
        let lines = page.abridged().lines(inside.width.saturating_sub(2), canvas.theme);
        let more @ 1.. = canvas.scrolled_text(inside, lines) else { return };
        let hint = match self.focus {
            Panel::View => Some(canvas.hint(Action::NextPanel, "scroll")),
            Panel::Evidence => Some(canvas.hint(Action::Open, "enlarge")),
            _ => None,
        };
        let mut note = vec![span(format!("↓ {more} more"), canvas.theme.muted)];
        note.extend(hint.into_iter().flat_map(|[key, label]| [plain("  "), key, label]));
        canvas.footnote(bottom, note);
    }

    fn draw_view(&self, canvas: &mut Canvas<'_>, area: Rect) {
        canvas.enter(Panel::View, area);
        let (theme, mut title, mut x) = (canvas.theme, Vec::new(), area.x + 2);
        let has_what_ifs = self.tab == Tab::WhatIf || !self.state.choices().what_ifs.is_empty();
        let tabs = TABS.into_iter().filter(|it| it.0 != Tab::WhatIf || has_what_ifs).collect_vec();
        let label = |(tab, action): (Tab, Action), gap: &str, letters: usize| {
            let letters = if tab == self.tab { usize::MAX } else { letters };
            (
                canvas.keys.key(action),
                gap.chars().chain(action.hint().chars().take(letters)).collect::<String>(),
            )
        };
        let fits = |&(gap, between, letters): &(&str, &str, usize)| {
            let labels = tabs.iter().map(|&it| label(it, gap, letters));
            let widths =
                labels.map(|(key, name)| width_of(&key) + width_of(&name) + width_of(between));
            widths.sum::<u16>() - width_of(between) + 4 <= area.width
        };
        let layouts = [(" ", "  ", usize::MAX), (" ", " ", usize::MAX), ("", " ", usize::MAX)];
        let (gap, between, letters) = layouts.into_iter().find(fits).unwrap_or(("", " ", 3));
        let labels = tabs.iter().map(|&it| label(it, gap, letters)).collect_vec();
        for (&(tab, action), (key, name)) in tabs.iter().zip(labels) {
            let width = width_of(&key) + width_of(&name);
            canvas.on_click(Rect { x, width, height: 1, ..area }, action);
            x = x.saturating_add(width + width_of(between));
            title.extend((!title.is_empty()).then(|| plain(between)));
            let open = (tab == self.tab).then(|| theme.accent.bold().underlined());
            title.push(span(key, open.unwrap_or(theme.accent)));
            title.push(span(name, open.unwrap_or(theme.muted)));
        }
        let inside = canvas.panel(area, title, self.focus == Panel::View);
        let needs_pod = self.tab.is_about_pod() && self.tab != Tab::Plugins;
        if self.state.scenario().is_none() || needs_pod && self.state.answer().is_none() {
            let (find, nodes) = (canvas.keys.key(Action::Find), canvas.keys.key(Action::Nodes));
            let advice = format!("Press {find} to find a pod, or {nodes} for the nodes.");
            return canvas.placeholder(
                inside,
                if self.state.source.is_loading() || self.state.pod.is_some() {
                    ""
                } else {
                    &advice
                },
            );
        }
        self.views.get(Panel::View, self.tab).draw(canvas, inside, &self.state);
        let has_funnel = matches!(self.tab, Tab::Filters | Tab::Scores | Tab::Preempt);
        if let Some(answer) =
            self.state.answer().filter(|_| has_funnel && self.state.stepping.is_none())
        {
            canvas
                .left_footnote(area, verdict::funnel(answer, area.width.saturating_sub(4), theme));
        }
        if self.state.results.usage.is_outdated() {
            waiting::mark_outdated(canvas, area);
        }
    }
}

//! Where everything goes on the screen.

use ratatui::{
    buffer::Buffer,
    layout::{
        Constraint::{Fill, Length},
        Layout, Position, Rect,
    },
    style::Style,
};

use super::{
    action::Action,
    app::{App, Panel},
    glyphs, header,
    verdict::Verdict,
    views::Tab,
    widgets::{Canvas, plain, span, width_of},
};

const SMALLEST: (u16, u16) = (60, 16);
/// From this width on, the pod list is beside the views.
const WIDE: u16 = 110;

#[derive(Clone, Copy)]
pub enum Target {
    Panel(Panel),
    Action(Action),
}

/// What the last frame put where, for the mouse.
#[derive(Default)]
pub struct Places {
    targets: Vec<(Rect, Target)>,
    pub overlay: Rect,
}

impl Places {
    pub fn add(&mut self, area: Rect, target: Target) {
        self.targets.push((area, target));
    }

    pub fn target(&self, at: Position) -> Option<Target> {
        self.targets.iter().rfind(|(area, _)| area.contains(at)).map(|(_, target)| *target)
    }
}

impl App {
    pub fn draw(&mut self, buffer: &mut Buffer) {
        let (screen, theme, keys) =
            (buffer.area, self.appearance.theme.clone(), self.state.keys.clone());
        buffer.set_style(screen, theme.text);
        let mut canvas = Canvas { buffer, theme: &theme, keys: &keys, is_focused: false };
        self.places = Places::default();
        if screen.width < SMALLEST.0 || screen.height < SMALLEST.1 {
            canvas.placeholder(
                screen,
                &format!("The terminal is too small. whynode needs {}×{}.", SMALLEST.0, SMALLEST.1),
            );
        } else {
            self.draw_screen(&mut canvas, screen);
        }
        if self.appearance.is_ascii {
            glyphs::to_ascii(buffer);
        }
    }

    fn draw_screen(&mut self, canvas: &mut Canvas<'_>, screen: Rect) {
        let (header, toast) = (
            header::header(&self.state, canvas, screen.width),
            header::toast(&self.state, canvas, screen.width),
        );
        let heights = [Length(header.len() as u16), Fill(1), Length(1)];
        let [top, body, bottom] = screen.layout(&Layout::vertical(heights));
        canvas.lines(top, header);
        self.places.add(top, Target::Action(Action::Trust));

        if screen.width >= WIDE {
            let [left, right] = body
                .layout(&Layout::horizontal([Length((screen.width / 4).clamp(34, 52)), Fill(1)]));
            self.draw_pods(canvas, left);
            self.draw_diagnosis(canvas, right);
        } else if self.focus == Panel::Pods {
            let verdict = Verdict::of(&self.state, canvas, body, body.height / 3);
            let [list, below] =
                body.layout(&Layout::vertical([Fill(1), Length(verdict.height().max(6))]));
            self.draw_pods(canvas, list);
            verdict.draw(canvas, below);
            self.places.add(below, Target::Action(Action::Open));
        } else {
            self.draw_diagnosis(canvas, body);
        }

        if self.state.overlay.is_some() {
            canvas.buffer.set_style(
                body,
                Style::reset().patch(canvas.theme.text).patch(canvas.theme.border),
            );
        }
        match &mut self.state.overlay {
            Some(overlay) => self.places.overlay = overlay.draw(canvas, body.union(bottom)),
            None => header::hints(self, canvas, bottom),
        }
        let height = (toast.len() as u16).min(body.height);
        let area = Rect { y: screen.bottom() - height, height, ..screen };
        canvas.erase(area);
        canvas.lines(area, toast);
    }

    fn draw_pods(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        self.pods.draw(canvas, area, &self.state, self.focus == Panel::Pods);
        self.places.add(area, Target::Panel(Panel::Pods));
    }

    fn draw_diagnosis(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let verdict = Verdict::of(&self.state, canvas, area, (area.height / 5).max(4));
        let [top, rest] = area.layout(&Layout::vertical([Length(verdict.height()), Fill(1)]));
        verdict.draw(canvas, top);
        self.places.add(top, Target::Action(Action::Details));

        // The evidence gets a steady share, and more where the view has no use for it.
        let page = self.page();
        let wanted =
            self.views.get(self.tab).height().saturating_add(2).max(7).min(rest.height.into())
                as u16;
        let below =
            if page.is_some() { (rest.height * 2 / 5).max(rest.height - wanted) } else { 0 };
        let [middle, bottom] = rest.layout(&Layout::vertical([Fill(1), Length(below)]));
        self.draw_view(canvas, middle);

        let Some(page) = page else { return };
        let inside = canvas.panel(
            bottom,
            vec![span(&page.title, Style::new().bold())],
            self.focus == Panel::Evidence,
        );
        let more = self.evidence.draw(
            canvas,
            inside,
            page.lines(inside.width.saturating_sub(2), canvas.theme),
        );
        if more > 0 {
            let hint = match self.focus {
                Panel::Pods => Vec::new(),
                Panel::View => {
                    [&[plain("  ")], &canvas.hint(Action::NextPanel, "scroll")[..]].concat()
                }
                Panel::Evidence => {
                    [&[plain("  ")], &canvas.hint(Action::Open, "enlarge")[..]].concat()
                }
            };
            canvas.footnote(
                bottom,
                [vec![span(format!("↓ {more} more"), canvas.theme.muted)], hint].concat(),
            );
        }
        self.places.add(bottom, Target::Panel(Panel::Evidence));
    }

    fn draw_view(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        self.places.add(area, Target::Panel(Panel::View));
        let (theme, mut title, mut x) = (canvas.theme, Vec::new(), area.x + 2);
        let gap = if area.width < 74 { "" } else { " " };
        for tab in Tab::ALL {
            let (key, name) =
                (canvas.keys.key(tab.action()), format!("{gap}{}", tab.action().hint()));
            let width = width_of(&key) + width_of(&name);
            self.places.add(Rect { x, width, height: 1, ..area }, Target::Action(tab.action()));
            x = x.saturating_add(width + 1 + width_of(gap));
            title.extend((!title.is_empty()).then(|| plain(format!(" {gap}"))));
            title.extend(match tab == self.tab {
                true => [
                    span(key, theme.accent.bold().underlined()),
                    span(name, theme.accent.bold().underlined()),
                ],
                false => [span(key, theme.accent), span(name, theme.muted)],
            });
        }
        let inside = canvas.panel(area, title, self.focus == Panel::View);
        if self.state.scenario().is_none() || self.tab.needs_pod() && self.state.answer().is_none()
        {
            let (find, nodes) = (canvas.keys.key(Action::Find), canvas.keys.key(Action::Nodes));
            let advice = format!("Press {find} to find a pod, or {nodes} for the nodes.");
            return canvas
                .placeholder(inside, if self.state.source.is_loading() { "" } else { &advice });
        }
        self.views.get(self.tab).draw(canvas, inside, &self.state);
    }
}

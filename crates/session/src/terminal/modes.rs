//! The modes that a program has put its terminal in: set again on attach, and undone on detach.

use std::collections::BTreeMap;

use super::escapes::{control_sequence, numbers};

const ALTERNATE_SCREENS: [u16; 3] = [47, 1047, 1049];
/// Wrapping and the visible cursor.
const ON_BY_DEFAULT: [u16; 2] = [7, 25];
/// Cursor keys, mouse and focus reports, bracketed paste, synchronised output and theme reports.
const OFF_BY_DEFAULT: [u16; 14] =
    [1, 9, 1000, 1002, 1003, 1004, 1005, 1006, 1007, 1015, 1016, 2004, 2026, 2031];

#[derive(Default)]
pub(crate) struct Modes {
    /// For each mode that is off its default, the sequence that undoes it and the one that set it.
    changed: BTreeMap<String, String>,
    styled: bool,
}

impl Modes {
    const LEAVE_ALTERNATE_SCREEN: &str = "\x1b[?1049l";
    /// Setting the region moves the cursor, so save and restore that.
    const NO_SCROLL_REGION: &str = "\x1b7\x1b[r\x1b8";

    pub(crate) fn observe(&mut self, sequence: &[u8]) {
        let mut track =
            |undo: &str, is_default: bool| self.track(undo, (!is_default).then_some(sequence));
        match (sequence, control_sequence(sequence)) {
            (b"\x1bc", _) => *self = Self::default(),
            (b"\x1b=" | b"\x1b>", _) => track("\x1b>", sequence == b"\x1b>"),
            (b"\x1b(0" | b"\x1b(B", _) => track("\x1b(B", sequence == b"\x1b(B"),
            (_, Some(([b'?', modes @ ..], switch @ (b'h' | b'l')))) => {
                numbers(modes).flatten().for_each(|mode| self.switch(mode, switch == b'h'));
            }
            (_, Some(([b'>', b'4', level @ ..], b'm'))) => {
                track("\x1b[>4m", matches!(level, b"" | b";" | b";0"))
            }
            (_, Some(([push @ (b'>' | b'<'), ..], b'u'))) => track("\x1b[<u", *push == b'<'),
            (_, Some(([shape @ .., b' '], b'q'))) => track("\x1b[0 q", matches!(shape, b"" | b"0")),
            (_, Some((region @ ([] | [b'0'..=b';', ..]), b'r'))) => {
                track(Self::NO_SCROLL_REGION, region.is_empty())
            }
            (_, Some((style, b'm'))) => self.styled = !matches!(style, b"" | b"0" | b"00"),
            _ => {}
        }
    }

    pub(crate) fn has_scroll_region(&self) -> bool {
        self.changed.contains_key(Self::NO_SCROLL_REGION)
    }

    pub(crate) fn on_alternate_screen(&self) -> bool {
        self.changed.contains_key(Self::LEAVE_ALTERNATE_SCREEN)
    }

    /// Puts a terminal in these modes, apart from the alternate screen, which comes before the picture.
    pub(crate) fn set_sequence(&self) -> String {
        let others = self.changed.iter().filter(|(undo, _)| *undo != Self::LEAVE_ALTERNATE_SCREEN);
        others.map(|(_, set)| set.as_str()).collect()
    }

    /// Puts a terminal that is in these modes back to its defaults.
    pub(crate) fn reset_sequence(&self) -> String {
        let mut reset: String = self
            .changed
            .keys()
            .map(String::as_str)
            .filter(|undo| *undo != Self::LEAVE_ALTERNATE_SCREEN)
            .collect();
        for (needed, undo) in
            [(self.on_alternate_screen(), Self::LEAVE_ALTERNATE_SCREEN), (self.styled, "\x1b[m")]
        {
            if needed {
                reset.push_str(undo);
            }
        }
        reset
    }

    fn switch(&mut self, mode: u16, on: bool) {
        let sequence = |on| format!("\x1b[?{mode}{}", if on { 'h' } else { 'l' });
        if ALTERNATE_SCREENS.contains(&mode) {
            self.track(Self::LEAVE_ALTERNATE_SCREEN, on.then_some(b""));
        } else if ON_BY_DEFAULT.contains(&mode) || OFF_BY_DEFAULT.contains(&mode) {
            let default = ON_BY_DEFAULT.contains(&mode);
            self.track(&sequence(default), (on != default).then_some(sequence(on).as_bytes()));
        }
    }

    fn track(&mut self, undo: &str, set: Option<&[u8]>) {
        match set {
            Some(set) => self.changed.insert(undo.into(), String::from_utf8_lossy(set).into()),
            None => self.changed.remove(undo),
        };
    }
}

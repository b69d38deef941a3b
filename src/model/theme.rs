//! Colours. Words carry the meaning, and a tone only repeats it.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Theme {
    /// Middle tones that read on a light and on a dark background. Asking the terminal which it has can stall.
    #[default]
    Either,
    Dark,
    Light,
    Colourless,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Muted,
    Accent,
    Good,
    Warn,
    Bad,
    /// Evidence that proves nothing.
    Observed,
}

impl Theme {
    /// From the values of `NO_COLOR`, `WORKTEND_THEME` and `COLORFGBG`, each empty when unset.
    pub fn choose(no_color: &str, wanted: &str, colorfgbg: &str) -> Self {
        match (wanted, colorfgbg.rsplit(';').next()) {
            _ if !no_color.is_empty() => Self::Colourless,
            ("dark", _) => Self::Dark,
            ("light", _) | (_, Some("7" | "15")) => Self::Light,
            (_, Some("0" | "8")) => Self::Dark,
            _ => Self::Either,
        }
    }

    /// An index into the 256-colour palette. The first 16 are avoided, since their contrast is anyone's guess.
    pub fn colour(self, tone: Tone) -> Option<u8> {
        let [either, dark, light] = match tone {
            Tone::Plain => return None,
            Tone::Muted => [244, 246, 242],
            Tone::Accent => [32, 75, 25],
            Tone::Good => [29, 114, 28],
            Tone::Warn => [166, 215, 130],
            Tone::Bad => [167, 203, 160],
            Tone::Observed => [134, 176, 91],
        };
        match self {
            Self::Either => Some(either),
            Self::Dark => Some(dark),
            Self::Light => Some(light),
            Self::Colourless => None,
        }
    }

    /// The text and background colours of a selection. Without them it is shown in reverse video.
    pub fn selection(self) -> Option<(u8, u8)> {
        match self {
            Self::Either | Self::Dark => Some((231, 24)),
            Self::Light => Some((16, 153)),
            Self::Colourless => None,
        }
    }
}

//! A line of toned text that both the monitor and the commands can paint. Inert by construction.

use std::fmt;
use std::ops::Range;

use textwrap::WordSeparator;
use textwrap::core::break_words;
use textwrap::wrap_algorithms::wrap_first_fit;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// What a piece of text means. Each front end chooses how that looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Dim,
    Strong,
    Good,
    Busy,
    Warn,
    Bad,
    /// A key to press or a command to type.
    Accent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub tone: Tone,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    spans: Vec<Span>,
    hang: usize,
}

impl Line {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().with(tone, text)
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn with(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        let text = super::inert(text.as_ref());
        match self.spans.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.tone == tone => last.text.push_str(&text),
            _ => self.spans.push(Span { tone, text: text.into_owned() }),
        }
        self
    }

    pub fn then(mut self, rest: Line) -> Self {
        self.spans.extend(rest.spans);
        self
    }

    /// Sets how far the continuation is indented when the line is wrapped.
    pub fn hanging(mut self, cells: usize) -> Self {
        self.hang = cells;
        self
    }

    pub fn indented(self, cells: usize) -> Self {
        let hang = self.hang + cells;
        Self::plain(" ".repeat(cells)).then(self).hanging(hang)
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The width in terminal cells.
    pub fn width(&self) -> usize {
        self.spans.iter().map(|span| span.text.width()).sum()
    }

    /// Filled with spaces up to `cells`; a wider line is left whole.
    pub fn padded(self, cells: usize) -> Self {
        let missing = cells.saturating_sub(self.width());
        self.with(Tone::Plain, " ".repeat(missing))
    }

    /// At most `cells` wide, ending in an ellipsis if something was cut.
    pub fn clipped(self, cells: usize) -> Self {
        if self.width() <= cells {
            return self;
        }
        let text = self.to_string();
        let mut used = 0;
        let cut = text.grapheme_indices(true).find(|(_, grapheme)| {
            used += grapheme.width();
            used >= cells
        });
        let kept = self.slice(0..cut.map_or(text.len(), |(at, _)| at));
        let tone = kept.spans.last().map_or(Tone::Dim, |span| span.tone);
        kept.with(tone, if cells == 0 { "" } else { "…" })
    }

    /// Exactly `cells` wide.
    pub fn fitted(self, cells: usize) -> Self {
        self.clipped(cells).padded(cells)
    }

    /// Broken at spaces, and inside words that are too long, into lines of at most `cells`.
    pub fn wrapped(&self, cells: usize) -> Vec<Line> {
        if self.width() <= cells {
            return vec![self.clone()];
        }
        let hang = self.hang.min(cells / 2);
        let rest = (cells - hang).max(2);
        let text = self.to_string();
        let words = break_words(WordSeparator::AsciiSpace.find_words(&text), rest);
        let mut start = 0;
        let rows = wrap_first_fit(&words, &[cells as f64, rest as f64]);
        rows.iter()
            .map(|row| {
                let end = start + row.iter().map(|word| word.len() + word.whitespace.len()).sum::<usize>();
                let piece = self.slice(start..end - row.last().map_or(0, |word| word.whitespace.len()));
                let indent = if start == 0 { 0 } else { hang };
                start = end;
                piece.indented(indent)
            })
            .collect()
    }

    fn slice(&self, bytes: Range<usize>) -> Line {
        let mut offset = 0;
        self.spans.iter().fold(Line::default(), |line, span| {
            let within = |at: usize| at.saturating_sub(offset).min(span.text.len());
            let piece = &span.text[within(bytes.start)..within(bytes.end)];
            offset += span.text.len();
            line.with(span.tone, piece)
        })
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spans.iter().try_for_each(|span| f.write_str(&span.text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fits_wide_characters_by_cells() {
        let line = Line::plain("数据库 down");
        assert_eq!(line.clone().fitted(6).to_string(), "数据… ");
        assert_eq!(line.clone().fitted(0).to_string(), "");
        assert_eq!(line.fitted(12).to_string(), "数据库 down ");
    }

    #[test]
    fn wrapping_keeps_tones_and_hangs() {
        let line = Line::new(Tone::Bad, "Db ").with(Tone::Plain, "cannot be downgraded").hanging(3);
        let rows = line.wrapped(13);
        assert_eq!(rows.iter().map(Line::to_string).collect::<Vec<_>>(), ["Db cannot be", "   downgraded"]);
        assert_eq!(rows[0].spans()[0].tone, Tone::Bad);
    }
}

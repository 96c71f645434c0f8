//! A parcel's size and weight.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size([u32; 3]);

impl Size {
    /// The sides may come in any order.
    pub fn new(a: u32, b: u32, c: u32) -> Self {
        let (shortest, longest) = (a.min(b).min(c), a.max(b).max(c));
        Self([shortest, a + b + c - shortest - longest, longest])
    }

    pub fn volume(self) -> u32 {
        self.0[0] * self.0[1] * self.0[2]
    }

    /// Whether it goes in, turned any way that keeps the sides parallel.
    pub fn fits(self, space: Size) -> bool {
        (0..3).all(|side| self.0[side] <= space.0[side])
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parcel {
    pub serial: u32,
    pub size: Size,
    pub grams: u32,
}

impl Parcel {
    /// Its weight, or a gram for every five cubic centimetres begun if that is more.
    pub fn billable_grams(&self) -> u32 {
        self.grams.max(self.size.volume().div_ceil(5))
    }

    pub fn label(&self) -> String {
        barcode::print(self.serial)
    }
}

//! Brand names: how they are graded when the table is built, and how they are looked up.

use super::{DomainTable, Set};

/// No brand name is longer, which bounds every search.
pub(super) const MAX_BRAND_BYTES: usize = 24;
const MIN_BRAND_BYTES: usize = 3;
/// Bounds the number of spellings tried for one skeleton.
const MAX_SPELLINGS: usize = 1024;

/// How strongly a name identifies one company, from the weakest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum BrandGrade {
    /// Distinctive, but little known.
    Minor,
    /// Well known, but also a common word, surname or acronym.
    Ordinary,
    /// Well known, and identifies the company when it stands alone.
    Major,
    /// Identifies the company even inside a longer name.
    Prominent,
}

/// The statistics from which a registered name is graded.
#[derive(Debug, Clone, Copy)]
pub(super) struct NameStatistics {
    /// The best rank of a domain with this name, from 0.
    pub rank: usize,
    pub is_high_trust: bool,
    /// How many other ranked names start or end with it. Common words have many such compounds.
    pub compound_count: usize,
    pub length: usize,
}

impl BrandGrade {
    const ALL: [Self; 4] = [Self::Prominent, Self::Major, Self::Ordinary, Self::Minor];
    /// Names ranked lower are no brands unless they are high-trust senders.
    pub(super) const MAX_RANK: usize = 60_000;

    pub(super) fn from_statistics(statistics: NameStatistics) -> Option<Self> {
        let NameStatistics { rank, is_high_trust, compound_count, length } = statistics;
        let (is_leading, is_well_known) = (rank < 300, rank < 25_000);
        let is_famous = rank < 1_500 || is_high_trust && is_well_known;
        let is_rare = compound_count < 8;
        // A famous name has compounds of its own, such as `microsoftstore`.
        let prominent_limit = if is_leading { 50 } else { 20 };
        let major_limit = if is_leading { 200 } else { 35 };
        match length {
            _ if !(MIN_BRAND_BYTES..=MAX_BRAND_BYTES).contains(&length) => None,
            5.. if is_famous && compound_count < prominent_limit => Some(Self::Prominent),
            _ if is_famous && compound_count < major_limit => Some(Self::Major),
            4.. if is_rare && (is_well_known || is_high_trust) => Some(Self::Major),
            _ if is_famous && compound_count < 320 => Some(Self::Ordinary),
            _ if is_well_known && compound_count < 50 => Some(Self::Ordinary),
            5.. if is_rare => Some(Self::Minor),
            _ => None,
        }
    }

    pub(super) fn set(self) -> Set {
        match self {
            Self::Prominent => Set::ProminentBrand,
            Self::Major => Set::MajorBrand,
            Self::Ordinary => Set::OrdinaryBrand,
            Self::Minor => Set::MinorBrand,
        }
    }
}

/// The registered name of a well-known domain, without hyphens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Brand {
    pub name: String,
    pub grade: BrandGrade,
}

impl DomainTable {
    /// Finds the brand whose name is `name`, ignoring hyphens.
    pub(crate) fn find_brand(&self, name: &str) -> Option<Brand> {
        let name = name.replace('-', "");
        let grade = BrandGrade::ALL.into_iter().find(|grade| self.contains(grade.set(), &name))?;
        Some(Brand { name, grade })
    }

    /// Finds the highest-graded brand whose name has this skeleton. The table holds no text, so
    /// the name is recovered by trying each spelling.
    pub(crate) fn find_brand_by_skeleton(&self, skeleton: &str) -> Option<Brand> {
        if skeleton.len() > MAX_BRAND_BYTES || !self.contains(Set::BrandSkeleton, skeleton) {
            return None;
        }
        let mut spellings = vec![skeleton.to_owned()];
        // Letters first: the limit then drops only spellings with several digits.
        for variants in [
            &[('l', "i"), ('m', "rn"), ('w', "vv")][..],
            &[('l', "1"), ('o', "0"), ('e', "3"), ('s', "5")],
        ] {
            let mut index = 0;
            let mut start_offsets = vec![0; spellings.len()];
            while index < spellings.len() && spellings.len() < MAX_SPELLINGS {
                let (spelling, start) = (spellings[index].clone(), start_offsets[index]);
                for (offset, character) in
                    spelling.char_indices().filter(|(offset, _)| *offset >= start)
                {
                    if let Some((_, replacement)) =
                        variants.iter().find(|variant| variant.0 == character)
                    {
                        spellings.push(
                            [&spelling[..offset], replacement, &spelling[offset + 1..]].concat(),
                        );
                        start_offsets.push(offset + replacement.len());
                    }
                }
                index += 1;
            }
            let brands = spellings.iter().filter_map(|spelling| self.find_brand(spelling));
            if let Some(brand) = brands.max_by_key(|brand| brand.grade) {
                return Some(brand);
            }
        }
        None
    }

    /// Finds the highest-graded brand whose skeleton is one edit from `skeleton`. The first letter
    /// is never edited, since that makes a different word.
    pub(crate) fn find_brand_by_typo(&self, skeleton: &str) -> Option<Brand> {
        if !skeleton.is_ascii() || skeleton.len() > MAX_BRAND_BYTES {
            return None;
        }
        let original = skeleton.as_bytes();
        let mut brands = Vec::new();
        let mut candidate = Vec::with_capacity(original.len() + 1);
        let mut probe = |parts: [&[u8]; 3]| {
            candidate.clear();
            parts.iter().for_each(|part| candidate.extend_from_slice(part));
            if candidate != original && self.contains(Set::BrandSkeleton, &candidate) {
                brands.extend(self.find_brand_by_skeleton(&String::from_utf8_lossy(&candidate)));
            }
        };
        for index in 1..=original.len() {
            let (head, tail) = original.split_at(index);
            for letter in b'a'..=b'z' {
                probe([head, &[letter], tail]);
                if let [_, rest @ ..] = tail {
                    probe([head, &[letter], rest]);
                }
            }
            if let [_, rest @ ..] = tail {
                probe([head, &[], rest]);
            }
            if let [first, second, rest @ ..] = tail {
                probe([head, &[*second, *first], rest]);
            }
        }
        brands.into_iter().max_by_key(|brand| brand.grade)
    }
}

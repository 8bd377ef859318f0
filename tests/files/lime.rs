//! ILDG and SciDAC files.

use latsum::io::{Checksum, Format, ReadOptions, Reader};
use latsum::{Cpu, Geometry, Lattice, Parity, Precision, Spinor};

use crate::writers::{encode, lime, save};
use crate::{assert_reads, assert_refused, numbers, read, read_with};

type Records = Vec<(&'static str, Vec<u8>)>;

const VOLUME: usize = 2 * 3 * 4 * 5;

fn checksum(data: &[u8]) -> (&'static str, Vec<u8>) {
    checksum_by(0.., data)
}

fn checksum_by(numbers: impl Iterator<Item = u32> + Clone, data: &[u8]) -> (&'static str, Vec<u8>) {
    let sites = numbers.zip(data.chunks(data.len() / VOLUME).map(crc32fast::hash));
    let sum = |period: u32| {
        sites.clone().fold(0, |sum, (rank, crc)| sum ^ crc.rotate_left(rank % period))
    };
    let text = format!("<c><suma>{:x}</suma><sumb>{:x}</sumb></c>", sum(29), sum(31));
    ("scidac-checksum", text.into())
}

fn format(field: &str, real_bytes: usize) -> Vec<u8> {
    let extents = "<lx>2</lx><ly>3</ly><lz>4</lz><lt>5</lt>";
    let values = format!("<field>{field}</field><precision>{}</precision>", 8 * real_bytes);
    format!("<?xml version=\"1.0\"?><format>{values}{extents}</format>").into()
}

pub(crate) fn ildg(links: &[f64], real_bytes: usize) -> Records {
    let data = encode(links, real_bytes, true);
    let checksum = checksum(&data);
    vec![("ildg-format", format("su3gauge", real_bytes)), ("ildg-binary-data", data), checksum]
}

/// Each field has `objects` objects on a site.
pub(crate) fn scidac(fields: &[(&[f64], usize)], real_bytes: usize) -> Records {
    let file = b"<f><dims>2 3 4 5 </dims><volfmt>0</volfmt></f>\0";
    let mut records = vec![("scidac-private-file-xml", file.into())];
    for (reals, objects) in fields {
        let data = encode(reals, real_bytes, true);
        let record = format!(
            "<r><recordtype>0</recordtype><precision>{}</precision><typesize>{}</typesize>\
             <datacount>{objects}</datacount></r>\0",
            if real_bytes == 4 { "F" } else { "D" },
            data.len() / VOLUME / objects,
        );
        let sums = checksum(&data);
        records.push(("scidac-private-record-xml", record.into()));
        records.extend([("scidac-binary-data", data), sums]);
    }
    records
}

pub(crate) fn links() -> Vec<f64> {
    numbers(VOLUME * 72)
}

fn with_text(mut records: Records, edit: impl Fn(&str) -> String) -> Records {
    for (_, text) in records.iter_mut().filter(|(kind, _)| !kind.ends_with("binary-data")) {
        *text = edit(str::from_utf8(text).unwrap()).into();
    }
    records
}

fn edited(records: Records, from: &str, to: &str) -> Vec<u8> {
    lime(&with_text(records, |text| text.replace(from, to)))
}

#[test]
fn gauge_and_fermion_fields_read_in_both_precisions() {
    let (links, spinors) = (links(), numbers(VOLUME * 24));
    for real_bytes in [4, 8] {
        let data = encode(&spinors, real_bytes, true);
        let etmc = vec![
            ("xlf-info", b"plaquette = 0.25".into()),
            ("gauge-scidac-checksum-copy", checksum(&[1; VOLUME]).1),
            ("etmc-propagator-format", format("diracFermion", real_bytes)),
            ("scidac-binary-data", data.clone()),
            checksum(&data),
        ];
        for (records, format, reals) in [
            (ildg(&links, real_bytes), Format::Ildg, &links),
            (scidac(&[(&links, 4)], real_bytes), Format::Scidac, &links),
            (scidac(&[(&spinors, 1)], real_bytes), Format::Scidac, &spinors),
            (etmc, Format::Scidac, &spinors),
        ] {
            let reader = assert_reads(&lime(&records), Checksum::Ok, reals);
            assert_eq!((reader.format(), reader.precision().bytes()), (format, real_bytes));
            assert_eq!(reader.geometry().extents(), [2, 3, 4, 5]);
            assert_eq!(reader.is_gauge(), *reals == links);
            assert_eq!(reader.read::<Spinor<f32>, _>(&Cpu::new()).is_ok(), *reals == spinors);
        }
    }
}

#[test]
fn untidy_files_read_like_clean_ones() {
    let (links, clean) = (links(), || ildg(&links(), 8));
    let [description, data, sums] = clean().try_into().unwrap();
    let stranger = ("notes", vec![0xff; 3 << 20]);
    let late = lime(&[data.clone(), description.clone(), sums.clone()]);
    let unpadded = lime(&[description.clone(), data.clone(), sums.clone(), ("last", vec![1])]);
    for bytes in [
        edited(clean(), "><", ">\r\n  <"),
        edited(clean(), "</", " \n</"),
        edited(clean(), "<?xml", "\u{feff}\n<?xml"),
        edited(clean(), "<suma>", "<suma> 0x"),
        edited(clean(), "<field>su3gauge</field>", "<!-- <lx>7</lx> -->"),
        edited(clean(), "<format>", "<format xmlns=\"http://www.lqcd.org/ildg>"),
        lime(&with_text(clean(), str::to_uppercase)),
        lime(&[stranger.clone(), description, data, ("ildg-data-lfn", vec![]), sums, stranger]),
        late,
        [&lime(&clean())[..], b" \r\n\n"].concat(),
        [&unpadded[..unpadded.len() - 7], b"\n\n\n\n\n\n\n\n\n"].concat(),
        unpadded[..unpadded.len() - 7].into(),
    ] {
        assert_reads(&bytes, Checksum::Ok, &links);
    }
}

#[test]
fn a_file_without_a_checksum_is_read_and_reported() {
    assert_reads(&lime(&ildg(&links(), 4)[..2]), Checksum::Absent, &links());
}

#[test]
fn matrices_of_another_group_are_not_links() {
    let bytes = edited(scidac(&[(&links(), 1)], 4), "<r>", "<r><colors>6</colors>");
    assert!(!assert_reads(&bytes, Checksum::Ok, &links()).is_gauge());
}

#[test]
fn bare_data_takes_its_shape_from_the_options() {
    let bytes = lime(&ildg(&links(), 8)[1..2]);
    let sized = ReadOptions::new().with_extents([2, 3, 4, 5]);
    assert_refused(read(&bytes), "does not state its dimensions and precision");
    assert_refused(read_with(&bytes, &sized), "does not state its precision");
    assert_refused(read_with(&bytes, &sized.clone().with_precision(Precision::F32)), "69120 bytes");
    let field = read_with(&bytes, &sized.with_precision(Precision::F64)).unwrap();
    assert_eq!(field.to_reals().unwrap(), links());
}

#[test]
fn one_of_several_fields_is_chosen() {
    let fields = [numbers(VOLUME * 6), links()];
    let mut records = scidac(&[(&fields[0], 1), (&fields[1], 4)], 4);
    let global = b"<r><recordtype>1</recordtype></r>".into();
    records.extend([("scidac-private-record-xml", global), ("scidac-binary-data", vec![0; 8])]);
    let (bytes, choice) = (lime(&records), |field| ReadOptions::new().with_field(field));
    for (number, reals) in fields.iter().enumerate() {
        assert_eq!(&read_with(&bytes, &choice(number)).unwrap().to_reals().unwrap(), reals);
    }
    assert_refused(read(&bytes), "holds 2 fields, numbered from 0, and none was chosen");
    assert_refused(read_with(&bytes, &choice(2)), "has no field 2");
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let (gauge, field) = (|| ildg(&links(), 4), || scidac(&[(&links(), 4)], 4));
    let (good, mut flipped) = (lime(&gauge()), gauge());
    flipped[1].1[1003] ^= 1;
    let noted = [vec![("xlf-info", b"Plaquette= 0.25\n".into())], gauge()[..2].into()].concat();
    let part = [("scidac-sitelist", vec![0; 8]), ("scidac-binary-data", vec![0; VOLUME * 4])];
    let whole = ReadOptions::new().with_extents([2, 3, 4, 5]).with_precision(Precision::F32);
    assert_refused(read_with(&lime(&part), &whole), "it has a site list");
    let etmc = [
        ("etmc-propagator-format", format("diracFermion", 8)),
        ("scidac-binary-data", vec![0; VOLUME * 96]),
    ];
    for (bytes, cause) in [
        (lime(&etmc), "not 2x3x4x5 sites of 192 bytes in f64"),
        (edited(gauge(), "<lx>", "<rows>2</rows><lx>"), "rows is \"2\", not 3"),
        (lime(&flipped), "the header's checksum is"),
        (lime(&noted), "the header's plaquette is 0.25"),
        (good[..5000].into(), "\"ildg-binary-data\" has 34560 bytes, but 4"),
        (good[..100].into(), "cut short in the record at byte 0"),
        ([&good[..], b"junk"].concat(), "no record starts at byte"),
        (lime(&gauge()[..1]), "no ildg-binary-data or scidac-binary-data record"),
        (lime(&vec![("empty", vec![]); 70_000]), "more than 65536 records"),
        (edited(gauge(), "<lx>", &" ".repeat(1 << 20)), "the limit is 1048576"),
        (edited(gauge(), "su3gauge", "sp4gauge"), "field is \"sp4gauge\", not one of su2gauge to"),
        (edited(gauge(), "su3gauge", "su2gauge"), "sites of four SU(2) links"),
        (edited(gauge(), ">32<", ">16<"), "precision is \"16\""),
        (edited(gauge(), ">5<", ">6<"), "not 2x3x4x6 sites of four SU(3) links in f32"),
        (edited(gauge(), ">5<", ">9223372036854775807<"), "overflows"),
        (edited(gauge(), "ly>", "y>"), "ly is missing"),
        (edited(gauge(), "sumb", "other"), "sumb is missing"),
        (edited(field(), "volfmt>0", "volfmt>2"), "join the parts first"),
        (edited(field(), "recordtype>0", "recordtype>2"), "the whole lattice"),
        (edited(field(), ">72<", ">36<"), "not 2x3x4x5 sites of 144 bytes"),
    ] {
        assert_refused(read(&bytes), cause);
    }
    let file = save(&lime(&flipped));
    let reader = Reader::open_with(&file.path, &ReadOptions::new().with_verification(false));
    let (_, checksum) = reader.unwrap().read_with_checksum::<Vec<f32>, _>(&Cpu::new()).unwrap();
    assert_eq!(checksum, Checksum::Unchecked);
}

#[test]
fn a_good_checksum_outweighs_the_notes_of_tmlqcd() {
    let noted = |text: &str| lime(&[vec![("xlf-info", text.into())], ildg(&links(), 4)].concat());
    let text = "\n plaquette = 0.25\n trajectory nr = 70\n beta = 3.9, kappa = 0.16, mubar = 1, mu = 0.004";
    let reader = assert_reads(&noted(text), Checksum::Ok, &links());
    reader.read::<Vec<f32>, _>(&Cpu::new()).unwrap();
    assert!(
        reader.warnings()[0].ends_with("but its xlf-info says 0.25"),
        "{:?}",
        reader.warnings()
    );
    let entries = ["SEQUENCE_NUMBER", "beta", "kappa", "mu"].map(|key| reader.entry(key).unwrap());
    assert_eq!(entries, ["70", "3.9", "0.16", "0.004"]);
    assert_reads(&noted("plaquette = ***"), Checksum::Ok, &links());
}

#[test]
fn the_options_correct_only_a_header_that_cannot_be_right() {
    let spinors = numbers(VOLUME * 24);
    let given = |extents: [usize; 4]| ReadOptions::new().with_extents(extents);
    let data = encode(&spinors, 8, true);
    let etmc = vec![
        ("etmc-propagator-format", format("diracFermion", 8)),
        ("scidac-binary-data", data.clone()),
        checksum(&data),
    ];
    let file = save(&edited(etmc.clone(), "<lz>4", "<lz>2"));
    assert_refused(Reader::open(&file.path), "give the true dims");
    let reader = Reader::open_with(&file.path, &given([2, 3, 4, 5])).unwrap();
    assert!(reader.read::<Vec<f64>, _>(&Cpu::new()).unwrap().to_reals().unwrap() == spinors);
    assert!(reader.warnings()[0].ends_with("is read as 2x3x4x5 in f64"), "{:?}", reader.warnings());

    let cause = "its header gives the extents [2, 3, 4, 5], and not [5, 4, 3, 2]";
    assert_refused(read_with(&lime(&etmc), &given([5, 4, 3, 2])), cause);
    assert_eq!(read_with(&lime(&etmc), &given([4; 4])).unwrap().geometry().extents(), [2, 3, 4, 5]);
}

/// As Grid writes any field.
pub(crate) fn of_grid(extents: &[usize], reals: &[f64], objects: usize) -> Records {
    let [_, record, (_, data), sums] = scidac(&[(reals, objects)], 8).try_into().unwrap();
    let list: String = extents.iter().map(|extent| format!("\n<elem>{extent}</elem>")).collect();
    let grid = format!(
        "<m><dimension>{list}\n</dimension><boundary><elem>PERIODIC</elem></boundary>\
         <sequence_number>40</sequence_number></m>"
    );
    vec![("grid-format", grid.into()), record, ("ildg-binary-data", data), sums]
}

#[test]
fn the_fields_of_grid_are_known_by_their_sizes() {
    let reader = assert_reads(&lime(&of_grid(&[2, 3, 4, 5], &links(), 4)), Checksum::Ok, &links());
    assert!(reader.is_gauge() && reader.entry("SEQUENCE_NUMBER") == Some("40"));

    let (spinors, whole) = (numbers(VOLUME * 24), [3, 2, 4, 2, 6]);
    let reader = assert_reads(&lime(&of_grid(&[2, 3, 4, 5], &spinors, 1)), Checksum::Ok, &spinors);
    assert_eq!((reader.format(), reader.site_shape()), (Format::Scidac, &[12][..]));
    assert_refused(
        read(&lime(&of_grid(&whole, &spinors, 1))),
        "not 3(s)x2x4x2x6 sites of 192 bytes",
    );

    // Its checksum numbers the sites as if each row were whole.
    let mut half = of_grid(&[15, 2, 2, 2, 2], &spinors, 1);
    half[3] = checksum_by((0..).filter(|number| number % 30 < 15), &half[2].1);
    let half = lime(&half);
    let reader = assert_reads(&half, Checksum::Ok, &spinors);
    assert_eq!(
        (reader.extents(), reader.geometry().extents()),
        (&[15, 2, 2, 2, 2][..], &[15, 1, 2, 2, 2][..])
    );
    let odd = read_with(&half, &ReadOptions::new().with_parity(Parity::Odd)).unwrap();
    let sites = Geometry::new([2; 4]).unwrap().checkerboard(Parity::Odd).unwrap();
    assert!(
        *odd.geometry() == sites.with_fifth_dimension(15).unwrap()
            && odd.to_reals().unwrap() == spinors
    );
}

//! iden3's binary `.r1cs` and `.wtns` formats, which circom and snarkjs share.

use ff::Field;

use crate::{Assignment, R1cs, Scalar, scalar};

pub fn r1cs_file(r1cs: &R1cs) -> Vec<u8> {
    let mut header = field_header();
    // Wires, public outputs, public inputs, private inputs.
    for count in [r1cs.wires(), 0, r1cs.public_inputs(), 0] {
        push_u32(&mut header, count);
    }
    header.extend((r1cs.wires() as u64).to_le_bytes());
    push_u32(&mut header, r1cs.constraints());

    let coefficients: Vec<_> = r1cs.coefficients().iter().map(scalar::to_bytes).collect();
    let mut constraints = Vec::with_capacity(36 * r1cs.nonzero_entries());
    for row in 0..r1cs.constraints() {
        for matrix in r1cs.matrices() {
            push_u32(&mut constraints, matrix.row(row).len());
            for entry in matrix.row(row) {
                constraints.extend(entry.wire.to_le_bytes());
                constraints.extend(coefficients[entry.coefficient as usize]);
            }
        }
    }
    let labels = (0..r1cs.wires() as u64)
        .flat_map(u64::to_le_bytes)
        .collect();
    container(b"r1cs", 1, &[header, constraints, labels])
}

pub fn witness_file(assignment: &Assignment) -> Vec<u8> {
    let values = assignment.to_scalars();
    let mut header = field_header();
    push_u32(&mut header, values.len());
    let values = values.iter().flat_map(scalar::to_bytes).collect();
    container(b"wtns", 2, &[header, values])
}

/// The size of a field element, then the modulus.
fn field_header() -> Vec<u8> {
    let mut modulus = scalar::to_bytes(&-Scalar::ONE);
    // The modulus is odd, so adding one carries nowhere.
    modulus[0] += 1;
    [&32u32.to_le_bytes()[..], &modulus].concat()
}

fn container(magic: &[u8; 4], version: usize, sections: &[Vec<u8>]) -> Vec<u8> {
    let mut file = magic.to_vec();
    push_u32(&mut file, version);
    push_u32(&mut file, sections.len());
    for (index, section) in sections.iter().enumerate() {
        push_u32(&mut file, index + 1);
        file.extend((section.len() as u64).to_le_bytes());
        file.extend(section);
    }
    file
}

fn push_u32(bytes: &mut Vec<u8>, value: usize) {
    bytes.extend((value as u32).to_le_bytes());
}

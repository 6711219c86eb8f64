// Scales the upper half of each head by its token's gains, into the lower half.
func.func @headwise(%x: !tile.matrix<bf16>, %gains: !tile.matrix<f32>, %y: !tile.matrix<e4m3>, %n: i64, %heads: i64) {
  %zero = arith.constant 0 : i64
  %half = arith.constant 32 : i64
  %k = arith.constant 64 : i64
  %tokens = tile.range %zero to %n
  %depth = tile.range %zero to %k
  %low = tile.range %zero to %half
  %high = tile.range %half to %k
  tile.headwise %tokens heads %heads of %depth {
  ^bb0(%rows: !tile.range, %shared: !tile.range):
    %x_codes = tile.load %x[%rows, %high] : !tile.matrix<bf16> -> tensor<?x?x!tile.code<bf16>>
    %x_values = tile.decode %x_codes : tensor<?x?x!tile.code<bf16>> -> tensor<?x?xf32>
    %gain_codes = tile.load %gains[%shared, %low] : !tile.matrix<f32> -> tensor<?x?x!tile.code<f32>>
    %gain = tile.decode %gain_codes : tensor<?x?x!tile.code<f32>> -> tensor<?x?xf32>
    %scaled = arith.mulf %x_values, %gain : tensor<?x?xf32>
    %encoded = tile.encode %scaled : tensor<?x?xf32> -> tensor<?x?x!tile.code<e4m3>>
    tile.store %encoded, %y[%rows, %low] : tensor<?x?x!tile.code<e4m3>> -> !tile.matrix<e4m3>
  }
  return
}

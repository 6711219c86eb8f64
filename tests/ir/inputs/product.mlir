func.func @product(%a: !tile.matrix<bf16>, %b: !tile.matrix<bf16>, %c: !tile.matrix<f32>, %n: i64, %k: i64) {
  %zero = arith.constant 0 : i64
  %rows = tile.range %zero to %n
  %columns = tile.range %zero to %n
  %depth = tile.range %zero to %k
  tile.grid %i in %rows, %j in %columns {
    %a_codes = tile.load %a[%i, %depth] : !tile.matrix<bf16> -> tensor<?x?x!tile.code<bf16>>
    %b_codes = tile.load %b[%j, %depth] : !tile.matrix<bf16> -> tensor<?x?x!tile.code<bf16>>
    %a_values = tile.decode %a_codes : tensor<?x?x!tile.code<bf16>> -> tensor<?x?xf32>
    %b_values = tile.decode %b_codes : tensor<?x?x!tile.code<bf16>> -> tensor<?x?xf32>
    %dots = tile.dot %a_values, %b_values : tensor<?x?xf32>
    tile.store %dots, %c[%i, %j] : tensor<?x?xf32> -> !tile.matrix<f32>
  }
  return
}

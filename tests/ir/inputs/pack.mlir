func.func @pack(%b: !tile.matrix<i8>, %pack: !tile.pack<i8, panel 64, group 4>, %n: i64, %k: i64) {
  %zero = arith.constant 0 : i64
  %columns = tile.range %zero to %n
  %depth = tile.range %zero to %k
  tile.grid %j in %columns {
    %codes = tile.load %b[%j, %depth] : !tile.matrix<i8> -> tensor<?x?x!tile.code<i8>>
    tile.store %codes, %pack[%j, %depth] : tensor<?x?x!tile.code<i8>> -> !tile.pack<i8, panel 64, group 4>
    %values = tile.decode %codes : tensor<?x?x!tile.code<i8>> -> tensor<?x?xi32>
    %sums = tile.reduce sum %values : tensor<?x?xi32> -> tensor<?xi32>
    tile.store_field sum %sums, %pack[%j] : tensor<?xi32> -> !tile.pack<i8, panel 64, group 4>
  }
  return
}

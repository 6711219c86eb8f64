func.func @cast(%from: !tile.matrix<f32>, %to: !tile.matrix<nvfp4>, %m: i64, %k: i64) {
  %zero = arith.constant 0 : i64
  %rows = tile.range %zero to %m
  %depth = tile.range %zero to %k
  tile.grid %i in %rows {
    %codes = tile.load %from[%i, %depth] : !tile.matrix<f32> -> tensor<?x?x!tile.code<f32>>
    %values = tile.decode %codes : tensor<?x?x!tile.code<f32>> -> tensor<?x?xf32>
    %scale = tile.tensor_scale %to[%i] : !tile.matrix<nvfp4> -> tensor<?xf32>
    %encoded = tile.encode %values under %scale : tensor<?x?xf32> -> tensor<?x?x!tile.code<nvfp4>>
    %swapped = tile.swap_nibbles %encoded : tensor<?x?x!tile.code<nvfp4>>
    tile.store %swapped, %to[%i, %depth] : tensor<?x?x!tile.code<nvfp4>> -> !tile.matrix<nvfp4>
  }
  return
}
